import { Radar } from "lucide-react";
import { useMemo, useState } from "react";
import { Link } from "wouter";
import { type Asset, DIRECTIONS, type Direction } from "../api/types";
import { shortName } from "../assets/names";
import type { Reach } from "../canvas/Chevrons";
import { assetAddress, setQuery, useQueryString } from "../shell/address";
import { AsOf, useAsOf } from "../ui/AsOf";
import type { Layer } from "../ui/escape";
import { count } from "../ui/words";
import { CanvasSearch } from "./CanvasSearch";
import { ConnectButtons } from "./ConnectButtons";
import { CrowdedSide } from "./CrowdedSide";
import { Diagram } from "./Diagram";
import { useFieldPath, useFieldPaths } from "./fieldPath";
import { downstreamLight } from "./light";
import type { Focus } from "./model";
import { formatOpenings, parseOpenings, reached } from "./openings";
import type { Dressing } from "./useCards";
import { useNeighbourhood } from "./useNeighbourhood";

/** The parameters of the address that hold this view's state. */
export const LINEAGE_QUERY = ["card", "field", "connection", "open", "impact", "as_of"];

/** One asset's lineage, to explore and to correct. */
export function AssetLineage({ asset, layer }: { asset: Asset; layer?: Layer }) {
  const query = useQueryString();
  const asOf = useAsOf();
  const impact = Boolean(query.impact);
  const { field, connection } = query;
  const card = query.card ?? (field && asset.id);
  const focus = useMemo<Focus>(() => ({ card, field, connection }), [card, field, connection]);
  const opened = useMemo(() => parseOpenings(query.open), [query.open]);
  const [anchor, setAnchor] = useState(asset.id);
  const [visit, setVisit] = useState<{ card: string }>();

  const path = useFieldPath(focus, asOf, impact);
  // A card that only a field's path drew must stay when it is chosen, and so must that path.
  const [earlier, setEarlier] = useState<Focus[]>([]);
  const earlierPaths = useFieldPaths(earlier, asOf, impact);
  const paths = useMemo(
    () => [...earlierPaths, path.data].filter((one) => one !== undefined),
    [earlierPaths, path.data],
  );
  const { drawn, lasting, parts, sides, cut, error, pending } = useNeighbourhood(asset.id, opened, impact, paths, asOf);
  const origin = drawn.assets.get(card ?? "") ?? asset;
  const light = useMemo(() => (impact ? downstreamLight(drawn, origin.id) : undefined), [impact, drawn, origin.id]);
  const dressing = useMemo<Dressing>(
    () => ({
      isHome: (one) => one.id === asset.id,
      beyond: (one) => ({ upstream: sides.upstream.of(one), downstream: sides.downstream.of(one) }),
    }),
    [asset.id, sides],
  );

  function onFocus({ card, field, connection }: Focus) {
    const others = earlier.filter((one) => one.card !== focus.card || one.field !== focus.field);
    setEarlier(card && !lasting.has(card) ? (focus.field ? [...others, focus] : earlier) : []);
    setQuery({ card: field && card === asset.id ? null : card, field, connection });
  }

  function reach(id: string, direction: Direction, how: Reach) {
    setAnchor(id);
    setQuery({ open: formatOpenings(reached(opened, id, direction, how, sides[direction].shown(id))) });
  }

  const crowded = DIRECTIONS.filter((direction) => drawn.assets.size && sides[direction].of(asset).hidden > 0);
  const alone = !pending && !error && drawn.connections.size === 0;
  const notes = (
    <>
      {impact && !field && light && (
        <p className="note">
          {count(light.cards.size - 1, "drawn asset")} downstream of {shortName(origin)}.{" "}
          <Link href={assetAddress(origin.id, { as_of: query.as_of }, "impact")}>List all of its impact</Link>
        </p>
      )}
      {crowded.map((direction) => (
        <CrowdedSide
          key={direction}
          asset={asset}
          direction={direction}
          shown={sides[direction].shown(asset.id)}
          onMore={() => reach(asset.id, direction, "one")}
        />
      ))}
      {!crowded.length && cut.some((one) => one.all) && (
        <p className="note">There is more than is drawn at once. The chevrons go on from where it stops.</p>
      )}
      {alone && (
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
          drawn={drawn}
          onPick={(one, field) => {
            onFocus({ card: one.id, field });
            if (!field) setVisit({ card: one.id });
          }}
        />
        <button
          type="button"
          className="button"
          aria-pressed={impact}
          onClick={() => setQuery({ impact: impact ? null : "1" })}
        >
          <Radar /> Impact mode
        </button>
        <AsOf />
        <div className="push">
          <ConnectButtons
            asset={asset}
            onAdded={(direction, connection) => {
              if (sides[direction].of(asset).hidden) reach(asset.id, direction, "one");
              onFocus({ connection });
            }}
          />
        </div>
      </div>
      <Diagram
        name={`Lineage of ${asset.name}`}
        {...{ parts, drawn, dressing, focus, onFocus, path, light, error, notes, layer, reach }}
        aim={{ scene: pending ? null : `${query.open} ${impact} ${asOf} ${drawn.assets.size}`, anchor, visit }}
      />
    </>
  );
}
