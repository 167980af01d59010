import { type Rect, useViewportStore } from "@xyflow/react";
import { count } from "../ui/format";
import { isInView } from "./camera";

/** Says how many cards lie outside the frame, so that a part of a drawing is not taken for all of it. */
export function OutOfView({ cards, onShow }: { cards: Rect[]; onShow: () => void }) {
  const hidden = useViewportStore(({ transform: [x, y, zoom], paneDragging, ...frame }) =>
    paneDragging ? 0 : cards.filter((card) => !isInView(card, { x, y, zoom }, frame)).length,
  );
  if (!hidden) return null;
  return (
    <button type="button" className="button" title="Zoom out to show them" onClick={onShow}>
      {count(hidden, "card")} out of view
    </button>
  );
}
