import { useMemo, useState } from "react";
import { useRead } from "../api/queries";
import { Canvas } from "../canvas/Canvas";
import { EXTERNAL_ENTRY, Legend, type LegendEntry } from "../canvas/Legend";
import { useLayouts } from "../canvas/useLayouts";
import { useStableCallbacks } from "../canvas/useStableCallbacks";
import { paramChange, useParam } from "../shell/params";
import { setQuery } from "../shell/urls";
import { AsOf, useAsOf } from "../ui/AsOf";
import { useEscape } from "../ui/escape";
import { FlowEdge, HomeCard, type MapActions, MapContext, MoreCard, PartnerCard } from "./MapCards";
import { MapPanel } from "./MapPanel";
import { MapSearch } from "./MapSearch";
import { mapLayoutInput, mapNodes } from "./mapNodes";
import { SELECTED_CARD, SELECTED_FLOW, SHOWN, UNFOLDED } from "./mapState";
import { RegisterDialog } from "./RegisterDialog";
import { MAP_DEPTH, useMap } from "./useMap";
import { CARDS_PER_PAGE, HOME, highlightOf, partnerOf, routesOnSide, visibleMap } from "./visibleMap";

const NODE_TYPES = { home: HomeCard, partner: PartnerCard, more: MoreCard };
const EDGE_TYPES = { flow: FlowEdge };
const LEGEND_ENTRIES: LegendEntry[] = [
  { name: "flow", meaning: "Its number counts the connections between the two systems", sample: { edge: "flow" } },
  { name: "red flow", meaning: "At least one of them has anomalies at both ends", sample: { edge: "flow red" } },
  { name: "route", meaning: "It lies on a path of assets through the selected card", sample: { edge: "highlighted" } },
  EXTERNAL_ENTRY,
];

const select = (card?: string, flow?: string) =>
  setQuery({ ...paramChange(SELECTED_CARD, card), ...paramChange(SELECTED_FLOW, flow) });

/** Shows a datastore with its partners: upstream on the left and downstream on the right. */
export function MapView({ name, covered }: { name: string; covered: boolean }) {
  const as_of = useAsOf();
  const [opened, setOpened] = useParam(UNFOLDED);
  const [[upstream], [downstream]] = [useParam(SHOWN.upstream), useParam(SHOWN.downstream)];
  const [[selected], [selectedFlow]] = [useParam(SELECTED_CARD), useParam(SELECTED_FLOW)];
  const [anchor, setAnchor] = useState(HOME);
  const [registering, setRegistering] = useState<string>();
  const { map, isWhole, isOutdated, error: mapError } = useMap(name);

  // Flows between two cards do not show which tables carry them, so the server says which lie on a card's routes.
  const partner = useMemo(() => map && partnerOf(map, selected), [map, selected]);
  const answer = useRead(
    "/datastores/{name}/map/routes",
    { name, card: partner?.card.id, depth: MAP_DEPTH, as_of },
    { enabled: partner !== undefined, keepPrevious: true },
  );
  const routes = useMemo(
    () => map && partner && answer.data && routesOnSide(map, answer.data, partner.side),
    [map, partner, answer.data],
  );
  const isRouted = !partner || (answer.isSuccess && !answer.isPlaceholderData);

  const visible = useMemo(
    () => map && visibleMap(map, { shown: { upstream, downstream }, opened }, routes?.between),
    [map, upstream, downstream, opened, routes],
  );
  const layoutInputs = useMemo(() => new Map(visible ? [["map", mapLayoutInput(visible)]] : []), [visible]);
  const { layouts, current, error } = useLayouts(layoutInputs);
  const layout = layouts?.get("map");
  const flow = visible?.flows.find(({ id }) => id === selectedFlow);
  const scene = useMemo(() => {
    if (!map || !visible || !layout) return { nodes: [], edges: [] };
    const isLit = selected === HOME || (partner && isRouted);
    const highlighted = selected && isLit ? highlightOf(visible.flows, selected, routes) : undefined;
    return mapNodes(map, visible, layout, highlighted, flow?.id ?? selected);
  }, [map, visible, layout, selected, partner, isRouted, routes, flow]);

  useEscape("selection", select, Boolean(selected ?? selectedFlow) && !covered);
  const actions = useStableCallbacks<MapActions>({
    select,
    expand(card, how) {
      const next = new Map(opened);
      if (how === "none") next.delete(card);
      else next.set(card, how);
      setOpened(next);
      setAnchor(card);
    },
    showMore(side) {
      setQuery(paramChange(SHOWN[side], { upstream, downstream }[side] + CARDS_PER_PAGE));
      setAnchor(`more ${side}`);
    },
    register: setRegistering,
  });

  const needsChains = opened.size > 0 || selected !== undefined;
  const settled = map && current && isRouted && !isOutdated && (isWhole || !needsChains);
  const notes = map && (
    <>
      {map.next && <p className="note">It has more partners than a map holds. Those with the most links are here.</p>}
      {!map.upstream.length && !map.downstream.length && (
        <p className="note">
          {as_of
            ? `Nothing outside ${name} was known to feed it or to read from it on that date.`
            : `Nothing outside ${name} is known to feed it or to read from it. Flows appear when OpenLineage events, query history or dbt report them.`}
        </p>
      )}
    </>
  );
  return (
    <MapContext value={actions}>
      <div className="toolbar">
        <MapSearch name={name} map={map} onPick={select} />
        <AsOf />
      </div>
      <div className="stage">
        <Canvas
          name={`Map of ${name}`}
          {...scene}
          nodeTypes={NODE_TYPES}
          edgeTypes={EDGE_TYPES}
          onPaneClick={() => select()}
          onEdgeClick={(_, edge) => select(undefined, edge.id)}
          cameraTarget={{
            scene: settled ? `${UNFOLDED.format(opened)} ${upstream} ${downstream} ${as_of}` : null,
            anchor,
            selected: selected ?? flow?.downstream,
          }}
          error={mapError ?? answer.error ?? error}
          notes={notes}
          legend={<Legend entries={LEGEND_ENTRIES} />}
        />
        {map && <MapPanel map={map} selected={selected} flow={flow} onClose={() => select()} />}
      </div>
      {registering && <RegisterDialog namespace={registering} onClose={() => setRegistering(undefined)} />}
    </MapContext>
  );
}
