import { X } from "lucide-react";
import { useParam } from "../shell/params";
import { classes } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { COMPARE } from "./period";

/** Chooses the date with which a drawing is compared. */
export function CompareWith() {
  const [day, setDay] = useParam(COMPARE);
  return (
    <span className="compare-with">
      <label className={classes("as-of", day && "set")} title="Mark what differs from the end of another day, in UTC">
        Compare with
        <input
          type="date"
          max="9999-12-31"
          value={day?.slice(0, 10) ?? ""}
          onChange={(event) => setDay(event.target.value)}
        />
      </label>
      {day && <IconButton icon={X} label="Stop comparing" onClick={() => setDay(undefined)} />}
    </span>
  );
}
