import { type Edge, EdgeLabelRenderer, type EdgeProps } from "@xyflow/react";
import { memo } from "react";
import type { Point } from "../canvas/layout";
import { classes } from "../ui/words";
import { useActions } from "./model";
import { DOUBTS, type Doubt } from "./sources";

/** Its coordinates are relative to the card that it leaves. */
export type WireData = {
  name: string;
  path: string;
  arrow: string;
  /** The lines between fields, as one path for each kind. */
  direct: string;
  indirect: string;
  label: Point;
  sources: string[];
  doubts: Doubt[];
  look: string;
};

export const Wire = memo(function Wire({ id, sourceX, sourceY, data }: EdgeProps<Edge<WireData>>) {
  const actions = useActions();
  if (!data) return null;
  const { label, sources, doubts, look } = data;
  return (
    <g className={classes("wire", look, ...doubts)} transform={`translate(${sourceX} ${sourceY})`}>
      <path className="hit" d={look === "by-field" ? data.direct + data.indirect : data.path} />
      <path className="line" d={data.path} />
      <path className="arrow" d={data.arrow} />
      {data.direct && <path className="fields" d={data.direct} />}
      {data.indirect && <path className="fields indirect" d={data.indirect} />}
      <EdgeLabelRenderer>
        <button
          type="button"
          className={classes("wire-label", look)}
          style={{ left: sourceX + label.x, top: sourceY + label.y }}
          aria-label={`Evidence for ${data.name}: ${[...sources, ...doubts].join(", ")}`}
          onClick={() => actions.showConnection(id)}
        >
          {sources.map((source) => (
            <span key={source} className={source === "manual" ? source : undefined} title={source}>
              {source}
            </span>
          ))}
          {doubts.map((doubt) => (
            <span key={doubt} className="doubt" title={DOUBTS[doubt]}>
              {doubt}
            </span>
          ))}
        </button>
      </EdgeLabelRenderer>
    </g>
  );
});
