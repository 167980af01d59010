import { Radar, Workflow } from "lucide-react";
import { useMemo, useState } from "react";
import { Link } from "wouter";
import { type Asset, DIRECTIONS, type Direction } from "../api/types";
import { ShortName } from "../assets/AssetName";
import type { ExpandMode } from "../canvas/ExpandButtons";
import { CompareWith } from "../comparison/CompareWith";
import { usePeriod } from "../comparison/period";
import { flagParam, paramChange, useParam } from "../shell/params";
import { assetUrl } from "../shell/urls";
import { AsOf, useAsOf } from "../ui/AsOf";
import type { Layer } from "../ui/escape";
import { count } from "../ui/format";
import { CanvasSearch } from "./CanvasSearch";
import { ConnectButtons } from "./ConnectButtons";
import { Diagram } from "./Diagram";
import { ASSET_DIAGRAM, useDiagramState } from "./diagramState";
import { EXPANSIONS, updateExpansions } from "./expansions";
import { KEPT_PATHS, useFieldPath, useFieldPaths } from "./fieldPath";
import { downstreamHighlight } from "./highlight";
import type { Focus } from "./model";
import { TruncatedSideNote } from "./TruncatedSideNote";
import type { CardOptions } from "./useCards";
import { useNeighbourhood } from "./useNeighbourhood";

const IMPACT = flagParam("impact");
const JOBS = flagParam("jobs");

/** The names of the parameters that hold this view's own state. It shares its dates with any view below it. */
export const LINEAGE_QUERY = [...Object.values(ASSET_DIAGRAM), EXPANSIONS, KEPT_PATHS, IMPACT, JOBS].map(
  (param) => param.name,
);

/** Shows one asset's lineage, which the user can explore and correct. */
export function AssetLineage({ asset, layer }: { asset: Asset; layer?: Layer }) {
  const [asOf, period] = [useAsOf(), usePeriod()];
  const [impact, setImpact] = useParam(IMPACT);
  const [jobs, setJobs] = useParam(JOBS);
  const [opened, setOpened] = useParam(EXPANSIONS);
  const state = useDiagramState(ASSET_DIAGRAM, asset.id);
  const { focus } = state;
  const [anchor, setAnchor] = useState(asset.id);
  const [jumpTo, setJumpTo] = useState<{ card: string }>();

  const options = { as_of: asOf, period, onward: impact, jobs: jobs || undefined };
  const path = useFieldPath(focus, options);
  // Some cards are visible only because they are on a field's path. If the user selects one, keep that path loaded so
  // that the card does not disappear.
  const [kept] = useParam(KEPT_PATHS);
  const keptPaths = useFieldPaths(kept, options);
  const paths = useMemo(
    () => [...keptPaths.data, path.data].filter((item) => item !== undefined),
    [keptPaths.data, path.data],
  );
  const { visibleGraph, permanentAssets, subgraphs, sides, truncated, error, pending } = useNeighbourhood(
    asset.id,
    opened,
    paths,
    options,
  );
  const origin = visibleGraph.assets.get(focus.card ?? "") ?? asset;
  const highlight = useMemo(
    () => (impact ? downstreamHighlight(visibleGraph, origin.id) : undefined),
    [impact, visibleGraph, origin.id],
  );
  const cardOptions = useMemo<CardOptions>(
    () => ({
      isHome: (item) => item.id === asset.id,
      sideState: (item) => ({ upstream: sides.upstream.of(item), downstream: sides.downstream.of(item) }),
    }),
    [asset.id, sides],
  );

  function setFocus(next: Focus) {
    const connection = visibleGraph.connections.get(next.connection ?? "");
    const isOnlyOnPath = [next.card, connection?.upstream, connection?.downstream].some(
      (card) => card && !permanentAssets.has(card),
    );
    const isLeft = focus.field && (focus.card !== next.card || focus.field !== next.field);
    const others = kept.filter((item) => item.card !== focus.card || item.field !== focus.field);
    state.setFocus(next, paramChange(KEPT_PATHS, isOnlyOnPath ? (isLeft ? [...others, focus] : kept) : []));
  }

  function expand(id: string, direction: Direction, how: ExpandMode) {
    setAnchor(id);
    setOpened(updateExpansions(opened, id, direction, how, sides[direction].shown(id)));
  }

  const truncatedSides = DIRECTIONS.filter(
    (direction) => visibleGraph.assets.size && sides[direction].of(asset).hidden > 0,
  );
  const hasNoConnections = !pending && !error && visibleGraph.connections.size === 0;
  const notes = (
    <>
      {impact && !focus.field && highlight && (
        <p className="note prose">
          {count(highlight.cards.size - 1, "drawn asset")} downstream of <ShortName asset={origin} />.{" "}
          <Link href={assetUrl(origin.id, {}, "impact")}>List all of its impact</Link>
        </p>
      )}
      {truncatedSides.map((direction) => (
        <TruncatedSideNote
          key={direction}
          asset={asset}
          direction={direction}
          shown={sides[direction].shown(asset.id)}
          onMore={() => expand(asset.id, direction, "one")}
        />
      ))}
      {!truncatedSides.length && truncated.some((item) => item.all) && (
        <p className="note">There is more than is drawn at once. The chevrons go on from where it stops.</p>
      )}
      {hasNoConnections && (
        <p className="note">
          {asOf
            ? "It had no connections on that date."
            : "No connections yet. They come from OpenLineage events, query history, view definitions, dbt and people."}
        </p>
      )}
    </>
  );

  return (
    <>
      <div className="toolbar">
        <CanvasSearch
          visibleGraph={visibleGraph}
          onPick={(item, field) => {
            setFocus({ card: item.id, field });
            if (!field) setJumpTo({ card: item.id });
          }}
        />
        <button type="button" className="button" aria-pressed={impact} onClick={() => setImpact(!impact)}>
          <Radar /> <span className="wide-only">Impact mode</span>
        </button>
        <button type="button" className="button" aria-pressed={jobs} onClick={() => setJobs(!jobs)}>
          <Workflow /> <span className="wide-only">Show jobs</span>
        </button>
        <AsOf />
        <CompareWith />
        <div className="push">
          <ConnectButtons
            asset={asset}
            onAdded={(direction, connection) => {
              if (sides[direction].of(asset).hidden) expand(asset.id, direction, "one");
              setFocus({ connection });
            }}
          />
        </div>
      </div>
      <Diagram
        name={`Lineage of ${asset.name}`}
        {...{ subgraphs, visibleGraph, cardOptions, path, highlight, period, error, notes, layer, expand }}
        state={{ ...state, setFocus }}
        cameraTarget={{
          scene: pending || keptPaths.pending ? null : `${EXPANSIONS.format(opened)} ${impact} ${jobs} ${asOf}`,
          anchor,
          jumpTo,
        }}
      />
    </>
  );
}
