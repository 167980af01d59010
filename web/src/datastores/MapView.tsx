import { useMemo, useState } from "react";
import { useRead } from "../api/queries";
import { useSteady } from "../canvas/actions";
import { Canvas } from "../canvas/Canvas";
import { useLayouts } from "../canvas/useLayouts";
import { useEscape } from "../ui/escape";
import { FlowWire, HomeCard, type MapActions, MapContext, MoreCard, PartnerCard } from "./MapCards";
import { mapNodes, mapPlan } from "./mapNodes";
import { CARDS_AT_ONCE, HOME, type Unfolding, unfold } from "./mapScene";
import { RegisterDialog } from "./RegisterDialog";

const NODE_TYPES = { home: HomeCard, partner: PartnerCard, more: MoreCard };
const EDGE_TYPES = { flow: FlowWire };
const FOLDED: Unfolding = { shown: { upstream: CARDS_AT_ONCE, downstream: CARDS_AT_ONCE }, opened: new Map() };

/** A datastore among its partners: feeders to the left, and consumers to the right. */
export function MapView({ name, covered }: { name: string; covered: boolean }) {
  const [unfolding, setUnfolding] = useState(FOLDED);
  const [selected, setSelected] = useState<string>();
  const [anchor, setAnchor] = useState(HOME);
  const [registering, setRegistering] = useState<string>();
  // The direct partners are quick to find. The chains behind them, which the chevrons count, follow.
  const direct = useRead("/datastores/{name}/map", { name, limit: 1000 });
  const chains = useRead("/datastores/{name}/map", { name, limit: 1000, depth: 100 }, { enabled: direct.isSuccess });
  const map = chains.data ?? direct.data;

  const unfolded = useMemo(() => map && unfold(map, unfolding), [map, unfolding]);
  const plans = useMemo(() => new Map(unfolded ? [["map", mapPlan(unfolded)]] : []), [unfolded]);
  const { layouts, current, error } = useLayouts(plans);
  const layout = layouts?.get("map");
  const scene = useMemo(
    () => (map && unfolded && layout ? mapNodes(map, unfolded, layout, selected) : { nodes: [], edges: [] }),
    [map, unfolded, layout, selected],
  );

  useEscape("selection", () => setSelected(undefined), selected !== undefined && !covered);
  const actions = useSteady<MapActions>({
    select: (card) => setSelected(card === selected ? undefined : card),
    reach(card, how) {
      const opened = new Map(unfolding.opened);
      if (how === "none") opened.delete(card);
      else opened.set(card, how);
      setUnfolding({ ...unfolding, opened });
      setAnchor(card);
    },
    showMore(side) {
      setUnfolding({ ...unfolding, shown: { ...unfolding.shown, [side]: unfolding.shown[side] + CARDS_AT_ONCE } });
      setAnchor(`more ${side}`);
    },
    register: setRegistering,
  });

  const notes = map && (
    <>
      {map.next && <p className="note">It has more partners than a map holds. Those with the most links are here.</p>}
      {!map.upstream.length && !map.downstream.length && (
        <p className="note">
          Nothing outside {name} is known to feed it or to read from it. Flows appear when OpenLineage events, query
          history or dbt report them.
        </p>
      )}
    </>
  );
  return (
    <MapContext value={actions}>
      <div className="stage">
        <Canvas
          name={`Map of ${name}`}
          {...scene}
          nodeTypes={NODE_TYPES}
          edgeTypes={EDGE_TYPES}
          onPaneClick={() => setSelected(undefined)}
          aim={{ scene: map && current ? `${scene.nodes.length} ${scene.edges.length}` : null, anchor }}
          error={direct.error ?? chains.error ?? error}
          notes={notes}
        />
      </div>
      {registering && <RegisterDialog namespace={registering} onClose={() => setRegistering(undefined)} />}
    </MapContext>
  );
}
