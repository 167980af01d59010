// The cards and edges of a job's graph.
import { type Edge, EdgeLabelRenderer, type EdgeProps, type Node, type NodeProps } from "@xyflow/react";
import { Waypoints } from "lucide-react";
import { memo } from "react";
import { Link } from "wouter";
import { RunLink } from "../activity/RunState";
import { CardTitle } from "../canvas/CardTitle";
import { NodeHandles } from "../canvas/cards";
import { jobUrl, setQuery } from "../shell/urls";
import { classes } from "../ui/format";
import { JobIcon } from "./JobLink";
import type { DependencyEdgeData, JobCardData } from "./jobScene";
import { kindOf } from "./names";

export const JobCard = memo(function JobCard({ data: { job, distinctName, home } }: NodeProps<Node<JobCardData>>) {
  const label = `Open the graph of ${job.name}`;
  return (
    <article className={classes("card job-card", home && "home")} aria-label={job.name}>
      <NodeHandles />
      <div className="card-head">
        <JobIcon />
        <span className="card-kind">
          {kindOf(job)} · {job.namespace}
        </span>
      </div>
      <Link
        className="card-name plain"
        href={jobUrl(job.id)}
        aria-label={distinctName.where ? `${job.name} (${distinctName.where})` : job.name}
        title={job.name}
      >
        <CardTitle name={job.name} distinct={distinctName} />
      </Link>
      <div className="card-foot">
        {job.last_run ? <RunLink run={job.last_run} /> : "No run reported"}
        {!home && (
          <Link className="icon-button push" href={jobUrl(job.id, {}, "graph")} aria-label={label} title={label}>
            <Waypoints />
          </Link>
        )}
      </div>
    </article>
  );
});

export const DependencyEdge = memo(function DependencyEdge({
  id,
  sourceX,
  sourceY,
  data,
}: EdgeProps<Edge<DependencyEdgeData>>) {
  if (!data) return null;
  const { label, lines, className } = data;
  return (
    <g className={classes("edge", className)} transform={`translate(${sourceX} ${sourceY})`}>
      <path className="hit" d={data.path} />
      <path className="line" d={data.path} />
      <path className="arrow" d={data.arrow} />
      <EdgeLabelRenderer>
        <button
          type="button"
          className={classes("edge-label dependency", className)}
          style={{ left: sourceX + label.x, top: sourceY + label.y }}
          aria-label={`What links ${data.name}: ${lines.join(", ")}`}
          onClick={() => setQuery({ dependency: id })}
        >
          {lines.map((line, index) => (
            <span key={index} title={line}>
              {line}{" "}
            </span>
          ))}
        </button>
      </EdgeLabelRenderer>
    </g>
  );
});
