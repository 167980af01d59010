import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { ArrowLeft } from "lucide-react";
import { useEffect, useMemo, useState } from "react";
import { Link } from "wouter";
import { isNotFound } from "../api/client";
import { CompareWith } from "../comparison/CompareWith";
import { graphQuery } from "../comparison/graphQuery";
import { usePeriod } from "../comparison/period";
import { CanvasSearch } from "../lineage/CanvasSearch";
import { Diagram } from "../lineage/Diagram";
import { DATASTORE_DIAGRAM, useDiagramState } from "../lineage/diagramState";
import { useFieldPath } from "../lineage/fieldPath";
import { EMPTY_GRAPH, indexGraphs } from "../lineage/model";
import type { CardOptions } from "../lineage/useCards";
import { countParam, paramChange, useParam } from "../shell/params";
import { navigate, returnTo, useQueryString } from "../shell/urls";
import { AsOf, useAsOf } from "../ui/AsOf";
import { useEscape } from "../ui/escape";
import { count } from "../ui/format";
import { openLineage } from "./LineageOverlay";
import { fieldsLinkedTo } from "./linkedFields";
import { IS_NAMESPACE, useViewUrl } from "./mapState";
import { datastorePlace, namespacePlace, placeName, placeOf } from "./places";
import { ShortestTrails, TrailList, useTrails } from "./TrailList";
import { useRegisteredAs } from "./useRegisteredAs";

const PAGE_SIZE = 200;
const LIMIT = countParam("view.limit", PAGE_SIZE, 100_000);
const TRAILS_LIST = "routes";

/** Shows only the lineage between a datastore and one of its partners. */
export function BetweenView({ name, other }: { name: string; other: string }) {
  const [as_of, period] = [useAsOf(), usePeriod()];
  const [limit, setLimit] = useParam(LIMIT);
  const namespace = useParam(IS_NAMESPACE)[0] || other.includes("://");
  const state = useDiagramState(DATASTORE_DIAGRAM);
  const [jumpTo, setJumpTo] = useState<{ card: string }>();
  const params = { name, other, namespace, fields: true, limit, as_of };
  const query = useQuery({
    ...graphQuery("/datastores/{name}/between/{other}", params, period),
    placeholderData: keepPreviousData,
  });
  const answer = isNotFound(query.error) ? undefined : query.data; // the other datastore may have been removed
  const graph = answer ?? EMPTY_GRAPH;
  const isLoaded = answer !== undefined && !query.isPlaceholderData;
  const path = useFieldPath(state.focus, { as_of, period });
  const viewUrl = useViewUrl(name);
  const back = () => returnTo(viewUrl());
  useEscape("view", back);

  const home = datastorePlace(name);
  const isDatastore = !namespace && graph.assets.some((asset) => asset.datastore === other);
  const partner = isDatastore ? datastorePlace(other) : namespacePlace(other);
  const trails = useTrails(answer?.versions?.[0] ?? graph, home, partner);
  const { subgraphs, visibleGraph, cardOptions } = useMemo(() => {
    const own = answer?.versions?.[0] ?? graph;
    const linked = new Map([home, partner].map((place) => [place, fieldsLinkedTo(own, place)]));
    const cardOptions: CardOptions = {
      isHome: (asset) => placeOf(asset) === home,
      linked(asset) {
        const to = placeOf(asset) === home ? partner : home;
        return { to: placeName(to), fields: linked.get(to)?.get(asset.id) ?? new Set() };
      },
    };
    return { subgraphs: [{ id: "between", graph }], visibleGraph: indexGraphs([graph]), cardOptions };
  }, [graph, answer, home, partner]);

  const { candidates, successor } = useRegisteredAs({
    name,
    namespace: other,
    visibleGraph: isLoaded && namespace ? visibleGraph : undefined,
    selected: state.focus.card,
  });
  const address = useQueryString();
  const urlWith = (datastore: string) =>
    viewUrl(["between", datastore], { ...address, ...paramChange(IS_NAMESPACE, false) });
  const next = successor && urlWith(successor);
  useEffect(() => {
    if (next) navigate(next, { replace: true });
  }, [next]);

  const notes = graph.truncated ? (
    <p className="note">
      Showing the first {count(graph.assets.length, "asset")}.{" "}
      <button type="button" className="link" onClick={() => setLimit(limit + PAGE_SIZE)}>
        Show more
      </button>
    </p>
  ) : (
    isLoaded &&
    !graph.assets.length && (
      <p className="note row prose">
        {as_of ? "No path was known between these two on that date." : "No path is known between these two."}
        {candidates.length > 0 && ` Some of ${other} is registered. See the lineage with`}
        {candidates.map((datastore) => (
          <Link key={datastore} href={urlWith(datastore)} replace>
            {datastore}
          </Link>
        ))}
      </p>
    )
  );
  return (
    <div className="fill cover">
      <div className="toolbar">
        <button type="button" className="button" onClick={back}>
          <ArrowLeft /> Map
        </button>
        <CanvasSearch
          visibleGraph={visibleGraph}
          onPick={(asset, field) => {
            state.setFocus({ card: asset.id, field });
            if (!field) setJumpTo({ card: asset.id });
          }}
        />
        <AsOf />
        <CompareWith />
        <ShortestTrails {...trails} onMore={() => state.setFocus({ list: TRAILS_LIST })} />
      </div>
      <Diagram
        name={`Lineage between ${name} and ${other}`}
        {...{ subgraphs, visibleGraph, cardOptions, state, path, period, notes, openLineage }}
        listPanel={
          state.focus.list === TRAILS_LIST ? { title: "Routes", content: <TrailList {...trails} /> } : undefined
        }
        error={query.error}
        cameraTarget={{ scene: isLoaded ? `between ${as_of}` : null, jumpTo }}
      />
    </div>
  );
}
