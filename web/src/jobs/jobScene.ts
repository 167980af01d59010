// Converts a job's graph and its layout to React Flow nodes and edges. Each dependency is one edge, and no other is drawn.
import type { Edge, Node } from "@xyflow/react";
import type { JobDependency, JobGraph, JobNode } from "../api/types";
import { type DistinctName, distinctNames } from "../assets/names";
import { fixedNodeProps } from "../canvas/cards";
import { edgeGeometry } from "../canvas/edgePaths";
import type { Layout, LayoutInput, Point } from "../canvas/layout";
import { HEADER_HEIGHT } from "../lineage/rows";
import { classes } from "../ui/format";
import { jobNameParts } from "./names";

const CARD = { width: 232, height: HEADER_HEIGHT };
const LABEL = { width: 112, line: 15 };

export type JobCardData = { job: JobNode; distinctName: DistinctName; home: boolean };

export type DependencyEdgeData = {
  name: string;
  path: string;
  arrow: string;
  label: Point;
  lines: string[];
  className: string;
};

export const dependencyId = ({ upstream, downstream }: JobDependency) => `${upstream}-${downstream}`;

function labelLines(graph: JobGraph): (dependency: JobDependency) => string[] {
  const names = distinctNames(graph.assets);
  return ({ assets, declared, confirmed }) =>
    [
      assets.length > 1 ? `${assets.length} assets` : names.get(assets[0] ?? "")?.short,
      declared && "declared",
      !confirmed && "unconfirmed",
    ].filter((line) => typeof line === "string");
}

export function jobLayoutInput(graph: JobGraph): LayoutInput {
  const lines = labelLines(graph);
  const edges = graph.dependencies.map((dependency) => ({
    id: dependencyId(dependency),
    from: dependency.upstream,
    to: dependency.downstream,
    label: { width: LABEL.width, height: lines(dependency).length * LABEL.line + 4 },
  }));
  return { card: CARD, gap: 72, cards: graph.jobs.map((job) => job.id), edges };
}

/** Gives each job the end of its name, or more if that is needed to tell it from another, as with `load` in two DAGs. */
function distinctJobNames(jobs: JobNode[]): Map<string, DistinctName> {
  const names = distinctNames(jobs.map((job) => ({ ...job, type: "task", datastore: null })));
  return new Map(
    jobs.map(({ id, name }) => {
      const [{ short, where }, { leaf }] = [names.get(id) as DistinctName, jobNameParts(name)];
      return [id, { short: !where && leaf.length > short.length ? leaf : short, where }];
    }),
  );
}

export function jobScene(graph: JobGraph, layout: Layout, chosen?: string): { nodes: Node[]; edges: Edge[] } {
  const lines = labelLines(graph);
  const names = new Map(graph.jobs.map((job) => [job.id, job.name]));
  const distinct = distinctJobNames(graph.jobs);
  // A job that loaded after the last layout has no position yet, so it stays hidden until the next layout.
  const nodes = graph.jobs.flatMap((job) => {
    const position = layout.cards[job.id];
    const data: JobCardData = { job, distinctName: distinct.get(job.id) as DistinctName, home: job.id === graph.job };
    return position ? { ...fixedNodeProps(position, CARD), id: job.id, type: "job", data, zIndex: 4 } : [];
  });
  const edges = graph.dependencies.flatMap((dependency) => {
    const { upstream: source, downstream: target } = dependency;
    const id = dependencyId(dependency);
    const [route, from, to] = [layout.edges[id], layout.cards[source], layout.cards[target]];
    if (!route || !from || !to) return [];
    const { path, arrow, label } = edgeGeometry(
      route,
      from,
      to,
      { card: CARD.width, label: LABEL.width },
      CARD.height / 2,
    );
    const data: DependencyEdgeData = {
      name: `${names.get(source)} to ${names.get(target)}`,
      ...{ path, arrow, label },
      lines: lines(dependency),
      className: classes(!dependency.confirmed && "unconfirmed", id === chosen && "chosen"),
    };
    return { id, type: "dependency", source, target, data, zIndex: id === chosen ? 2 : 1, ariaLabel: data.name };
  });
  return { nodes, edges };
}
