import { ChevronLeft, ChevronRight, ChevronsLeft, ChevronsRight, Minus } from "lucide-react";
import type { Direction } from "../api/types";
import { classes, number } from "../ui/words";

export type Reach = "one" | "all" | "none";

export interface Beyond {
  /** How many neighbours on this side are not drawn. */
  hidden: number;
  /** Whether anything further may be left to draw. */
  further: boolean;
  /** Whether the reader opened this side, and so can close it. */
  opened: boolean;
  /** Whether any wire is drawn on this side. */
  wired: boolean;
}

interface Props extends Beyond {
  name: string;
  direction: Direction;
  onReach: (reach: Reach) => void;
}

/** The buttons at a card's side that add one hop, add all, or take them away again. */
export function Chevrons({ name, direction, hidden, further, opened, wired, onReach }: Props) {
  const [One, All] = direction === "upstream" ? [ChevronLeft, ChevronsLeft] : [ChevronRight, ChevronsRight];
  const button = (reach: Reach, label: string) => ({
    "aria-label": label,
    title: label,
    onClick: () => onReach(reach),
  });
  if (!hidden && !further && !opened) return null;
  return (
    <div className={classes("chevrons", direction, wired && "wired", !hidden && "quiet")}>
      {hidden > 0 && (
        <button type="button" {...button("one", `Show ${number(hidden)} more ${direction} of ${name}`)}>
          {number(hidden)}
          <One />
        </button>
      )}
      {(hidden > 0 || further) && (
        <button type="button" {...button("all", `Show all ${direction} of ${name}`)}>
          <All />
        </button>
      )}
      {opened && (
        <button type="button" {...button("none", `Hide ${direction} of ${name}`)}>
          <Minus />
        </button>
      )}
    </div>
  );
}
