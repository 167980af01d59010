// Esc closes the topmost thing that is open, and only that.
import { useEffect, useEffectEvent } from "react";

/** From the bottom up. A dialog or a list of suggestions is above them all, and handles Esc itself. */
const LAYERS = ["view", "selection", "overlay", "overlay selection"] as const;
export type Layer = (typeof LAYERS)[number];

const open = new Map<Layer, () => void>();

addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || event.defaultPrevented || document.querySelector("dialog[open]")) return;
  const top = LAYERS.findLast((layer) => open.has(layer));
  if (top) open.get(top)?.();
});

export function useEscape(layer: Layer, close: () => void, isOpen = true) {
  const onEscape = useEffectEvent(close);
  useEffect(() => {
    if (!isOpen) return;
    open.set(layer, () => onEscape());
    return () => void open.delete(layer);
  }, [layer, isOpen]);
}
