import { type Edge, EdgeLabelRenderer, type EdgeProps } from "@xyflow/react";
import { memo } from "react";
import type { JobName } from "../api/types";
import type { Point } from "../canvas/layout";
import { CHANGE_SIGNS, type Change } from "../comparison/differences";
import { JobPill } from "../jobs/JobLink";
import { classes, count } from "../ui/format";
import { useActions } from "./model";
import { CONNECTION_FLAGS, type ConnectionFlag } from "./sources";

/** The data of a connection's edge. Coordinates are relative to the source card. */
export type ConnectionEdgeData = {
  name: string;
  path: string;
  arrow: string;
  /** The lines between fields, as one SVG path for each way of drawing them. */
  fieldLines: { className: string; path: string }[];
  label: Point;
  sources: string[];
  flags: ConnectionFlag[];
  change: Change | undefined;
  /** The jobs that move the data. A job is drawn on each of its edges, because one card for it would join them all. */
  jobs: JobName[];
  className: string;
};

export const MAX_JOBS_ON_EDGE = 3;

export const ConnectionEdge = memo(function ConnectionEdge({
  id,
  sourceX,
  sourceY,
  data,
}: EdgeProps<Edge<ConnectionEdgeData>>) {
  const actions = useActions();
  if (!data) return null;
  const { label, sources, flags, jobs, change, fieldLines, className } = data;
  const placed = (kind?: string) => ({
    className: classes("edge-label", className, change, kind),
    style: { left: sourceX + label.x, top: sourceY + label.y },
  });
  const moreJobs = jobs.length > MAX_JOBS_ON_EDGE && count(jobs.length - MAX_JOBS_ON_EDGE, "more job");
  const words = [change, moreJobs, ...sources, ...flags].filter(Boolean);
  const evidence = {
    "aria-label": `Evidence for ${data.name}: ${words.join(", ")}`,
    onClick: () => actions.showConnection(id),
    children: (
      <>
        {change && (
          <span className="change">
            {CHANGE_SIGNS[change]} {change}{" "}
          </span>
        )}
        {moreJobs && <span>{moreJobs} </span>}
        {sources.map((source) => (
          <span key={source} className={source === "manual" ? source : undefined} title={source}>
            {source}{" "}
          </span>
        ))}
        {flags.map((flag) => (
          <span key={flag} className="flag" title={CONNECTION_FLAGS[flag]}>
            {flag}{" "}
          </span>
        ))}
      </>
    ),
  };
  return (
    <g className={classes("edge", className, ...flags, change)} transform={`translate(${sourceX} ${sourceY})`}>
      <path
        className="hit"
        d={className.includes("by-field") ? fieldLines.map((line) => line.path).join("") : data.path}
      />
      <path className="line" d={data.path} />
      <path className="arrow" d={data.arrow} />
      {fieldLines.map((line) => (
        <path key={line.className} className={`fields ${line.className}`} d={line.path} />
      ))}
      <EdgeLabelRenderer>
        {jobs.length ? (
          <div {...placed("with-jobs")}>
            {jobs.slice(0, MAX_JOBS_ON_EDGE).map((job) => (
              <JobPill key={job.id} job={job} />
            ))}
            {words.length > 0 && <button type="button" {...evidence} />}
          </div>
        ) : (
          words.length > 0 && <button type="button" {...placed()} {...evidence} />
        )}
      </EdgeLabelRenderer>
    </g>
  );
});
