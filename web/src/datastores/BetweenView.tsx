import { ArrowLeft, ArrowRight } from "lucide-react";
import { useMemo, useState } from "react";
import { useRead } from "../api/queries";
import type { Graph } from "../api/types";
import { placeOf } from "../assets/names";
import { CanvasSearch } from "../lineage/CanvasSearch";
import { Diagram } from "../lineage/Diagram";
import { useFieldPath } from "../lineage/fieldPath";
import { type Focus, indexed } from "../lineage/model";
import type { Dressing } from "../lineage/useCards";
import { datastoreAddress } from "../shell/address";
import { closeOver } from "../shell/stacking";
import { useEscape } from "../ui/escape";
import { count } from "../ui/words";
import { openLineage } from "./LineageOverlay";
import { fieldsLinkedTo, trailsOf } from "./trail";

const AT_ONCE = 200;
const NOTHING: Graph = { assets: [], connections: [], truncated: false };

/** The lineage between a datastore and one partner, and no more. */
export function BetweenView({ name, other }: { name: string; other: string }) {
  const [limit, setLimit] = useState(AT_ONCE);
  const [focus, setFocus] = useState<Focus>({});
  const [visit, setVisit] = useState<{ card: string }>();
  const query = useRead("/datastores/{name}/between/{other}", { name, other, fields: true, limit }, { keep: true });
  const graph = query.data ?? NOTHING;
  const path = useFieldPath(focus);
  const back = () => closeOver(datastoreAddress(name));
  useEscape("view", back);

  const { parts, drawn, trails, dressing } = useMemo(() => {
    const linked = new Map([name, other].map((place) => [place, fieldsLinkedTo(graph, place)]));
    const dressing: Dressing = {
      isHome: (asset) => asset.datastore === name,
      linked(asset) {
        const to = placeOf(asset) === name ? other : name;
        return { to, fields: linked.get(to)?.get(asset.id) ?? new Set() };
      },
    };
    return {
      parts: [{ id: "between", graph }],
      drawn: indexed([graph]),
      trails: trailsOf(graph, name, other),
      dressing,
    };
  }, [graph, name, other]);

  const notes = graph.truncated ? (
    <p className="note">
      Showing the first {count(graph.assets.length, "asset")}.{" "}
      <button type="button" className="link" onClick={() => setLimit(limit + AT_ONCE)}>
        Show more
      </button>
    </p>
  ) : (
    query.data && !graph.assets.length && <p className="note">No path is known between these two.</p>
  );
  return (
    <div className="fill cover">
      <div className="toolbar">
        <button type="button" className="button" onClick={back}>
          <ArrowLeft /> Map
        </button>
        {trails.map((trail) => (
          <ol key={trail[0]} className="trail" aria-label="The flow of data">
            {trail.map((place, at) => (
              <li key={place}>
                {at > 0 && <ArrowRight />}
                <span className={`badge ${place === name ? "accent" : ""}`}>{place}</span>
              </li>
            ))}
          </ol>
        ))}
        <span className="push" />
        <CanvasSearch
          drawn={drawn}
          onPick={(asset, field) => {
            setFocus({ card: asset.id, field });
            setVisit({ card: asset.id });
          }}
        />
      </div>
      <Diagram
        name={`Lineage between ${name} and ${other}`}
        {...{ parts, drawn, dressing, focus, path, notes, openLineage }}
        onFocus={setFocus}
        error={query.error}
        aim={{ scene: query.data ? "between" : null, visit }}
      />
    </div>
  );
}
