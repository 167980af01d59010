import { useMemo } from "react";
import { useRead } from "../api/queries";
import { DIRECTIONS, type JobGraph as Graph, type JobDependency, type JobName } from "../api/types";
import { AssetWithBadges } from "../assets/AssetTable";
import { Canvas } from "../canvas/Canvas";
import { SidePanel } from "../canvas/SidePanel";
import { useLayouts } from "../canvas/useLayouts";
import { UNLIMITED_DEPTH } from "../lineage/fieldPath";
import { setQuery, useQueryString } from "../shell/urls";
import { useAsOf } from "../ui/AsOf";
import { DescriptionList } from "../ui/DescriptionList";
import { useEscape } from "../ui/escape";
import { count } from "../ui/format";
import { Section } from "../ui/Page";
import { Select } from "../ui/Select";
import { DependencyEdge, JobCard } from "./JobCards";
import { JobLink } from "./JobLink";
import { dependencyId, jobLayoutInput, jobScene } from "./jobScene";

const NODE_TYPES = { job: JobCard };
const EDGE_TYPES = { dependency: DependencyEdge };
const MAX_JOBS = 300;
const close = () => setQuery({ dependency: null });
const choose = (_: unknown, edge: { id: string }) => setQuery({ dependency: edge.id });

/** Chooses how many steps to follow. The URL's `depth` is a number or "all", and is left out for one step. */
export function DepthSelect() {
  const steps = ["2", "3", "5"].map((depth): [string, string] => [depth, `Up to ${depth} steps`]);
  return <Select label="Depth" name="depth" any="One step" options={[...steps, ["all", "Every step"]]} />;
}

export function useDepth(): number {
  const { depth = "" } = useQueryString();
  return depth === "all" ? UNLIMITED_DEPTH : Math.min(UNLIMITED_DEPTH, Math.max(1, Number.parseInt(depth, 10) || 1));
}

function DependencyPanel({ graph, dependency }: { graph: Graph; dependency: JobDependency }) {
  const [upstream, downstream] = DIRECTIONS.map((side) => graph.jobs.find((job) => job.id === dependency[side]));
  const assets = new Map(graph.assets.map((asset) => [asset.id, asset]));
  const linking = dependency.assets.flatMap((id) => assets.get(id) ?? []);
  return (
    <>
      <DescriptionList
        of={{
          Upstream: upstream && <JobLink job={upstream} />,
          Downstream: downstream && <JobLink job={downstream} />,
        }}
      />
      {dependency.declared && <p className="note">An event says that one waits for the other, or is started by it.</p>}
      {!dependency.confirmed && <p className="note warn">It rests only on runs that have not completed.</p>}
      {linking.length > 0 && (
        <Section title="Assets that link them">
          <ul className="box list dense">
            {linking.map((asset) => (
              <li key={asset.id}>
                <AssetWithBadges asset={asset} />
              </li>
            ))}
          </ul>
        </Section>
      )}
    </>
  );
}

/** Draws the jobs that a job depends on, and those that depend on it. */
export function JobGraph({ job }: { job: JobName }) {
  const query = useQueryString();
  const direction = DIRECTIONS.find((one) => one === query.direction);
  const [depth, as_of] = [useDepth(), useAsOf()];
  const answer = useRead(
    "/jobs/{id}/graph",
    { id: job.id, direction, depth, limit: MAX_JOBS, as_of },
    { keepPrevious: true },
  );
  const graph = answer.data;
  const { layouts, current, error } = useLayouts(
    useMemo(() => new Map(graph ? [["jobs", jobLayoutInput(graph)]] : []), [graph]),
  );
  const scene = useMemo(() => {
    const layout = layouts?.get("jobs");
    return graph && layout ? jobScene(graph, layout, query.dependency) : { nodes: [], edges: [] };
  }, [graph, layouts, query.dependency]);
  const chosen = graph?.dependencies.find((dependency) => dependencyId(dependency) === query.dependency);
  useEscape("selection", close, Boolean(chosen));
  const settled = graph && current && !answer.isPlaceholderData;
  return (
    <>
      <div className="toolbar">
        <Select
          label="Direction"
          name="direction"
          any="Both directions"
          options={[
            ["upstream", "What it depends on"],
            ["downstream", "What depends on it"],
          ]}
        />
        <DepthSelect />
      </div>
      <div className="stage">
        <Canvas
          name={`Graph of ${job.name}`}
          {...scene}
          nodeTypes={NODE_TYPES}
          edgeTypes={EDGE_TYPES}
          onPaneClick={close}
          onEdgeClick={choose}
          cameraTarget={{
            scene: settled ? `${direction} ${depth} ${as_of}` : null,
            anchor: job.id,
            selected: chosen?.downstream,
          }}
          error={answer.error ?? error}
          notes={
            <>
              {graph?.truncated && (
                <p className="note">
                  Only the nearest {count(graph.jobs.length, "job")} are drawn. Open another job's graph to go on from
                  it.
                </p>
              )}
              {settled && !graph.dependencies.length && (
                <p className="note">
                  No job is known {direction ?? "upstream or downstream"} of it{as_of && " on that date"}. Work between
                  the jobs below one job is drawn in their own graphs.
                </p>
              )}
            </>
          }
        />
        <SidePanel title={chosen && "Dependency"} subject={query.dependency} onClose={close}>
          {graph && chosen && <DependencyPanel graph={graph} dependency={chosen} />}
        </SidePanel>
      </div>
    </>
  );
}
