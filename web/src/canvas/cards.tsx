// What every card on a canvas has in common. Sizes are known beforehand, so nothing waits to be measured.
import { Handle, type NodeHandle, Position } from "@xyflow/react";
import type { Point, Size } from "./layout";

const HANDLES: NodeHandle[] = [
  { type: "source", position: Position.Left, x: 0, y: 0, width: 0, height: 0 },
  { type: "target", position: Position.Left, x: 0, y: 0, width: 0, height: 0 },
];

export const placed = (position: Point, { width, height }: Size) => ({
  position,
  width,
  height,
  measured: { width, height },
  handles: HANDLES,
});

/** Wires are drawn relative to the top left corner of the card that they leave, where these sit. */
export const Corner = () => (
  <>
    <Handle type="target" position={Position.Left} isConnectable={false} />
    <Handle type="source" position={Position.Left} isConnectable={false} />
  </>
);
