import { Score } from "../assets/AssetBadges";
import { ChangeMark } from "../comparison/ChangeMark";
import { classes } from "../ui/format";
import { fieldKey, useActions } from "./model";
import type { Row } from "./rows";

export function FieldRows({ card, rows, picked }: { card: string; rows: Row[]; picked: string | undefined }) {
  const actions = useActions();
  return (
    <div className="card-rows">
      {rows.map((row) => {
        if (row.kind === "field") {
          const isPicked = picked !== undefined && fieldKey(picked) === fieldKey(row.name);
          return (
            <button
              key={`field ${row.name}`}
              type="button"
              className={classes("field-row", row.highlighted && "highlighted", row.change)}
              aria-pressed={isPicked}
              title={row.expression ? `${row.name} = ${row.expression}` : row.name}
              onClick={() => actions.focus(isPicked ? {} : { card, field: row.name })}
            >
              <span className="field-line">
                {row.change && <ChangeMark change={row.change} brief />}
                <span className="field-name">{row.name}</span>
                <span className="field-type">{row.type}</span>
                <Score quality={row.quality} />
              </span>
              {row.expression && <code>{row.expression}</code>}
            </button>
          );
        }
        return row.kind === "more" ? (
          <button key={row.kind} type="button" className="link row-more" onClick={() => actions.open(card, "all")}>
            {row.text}
          </button>
        ) : (
          <p key={row.kind} className={`row-${row.kind}`}>
            {row.text}
          </p>
        );
      })}
    </div>
  );
}
