import { useQueries } from "@tanstack/react-query";
import { useEffect, useMemo, useState } from "react";
import { apiQueryOptions, combineQueries, usePages } from "../api/queries";
import type { Asset } from "../api/types";
import { CanvasSearch } from "../lineage/CanvasSearch";
import { Diagram } from "../lineage/Diagram";
import { DATASTORE_DIAGRAM, useDiagramState } from "../lineage/diagramState";
import { useFieldPath } from "../lineage/fieldPath";
import { indexGraphs } from "../lineage/model";
import type { CardOptions } from "../lineage/useCards";
import { countParam, type Param, paramChange, useParam } from "../shell/params";
import { returnTo } from "../shell/urls";
import { AsOf, useAsOf } from "../ui/AsOf";
import { useEscape } from "../ui/escape";
import { count, number } from "../ui/format";
import { GroupMembers, MAX_ASSETS_PER_GROUP } from "./GroupMembers";
import { openLineage } from "./LineageOverlay";
import { useViewUrl } from "./mapState";

const ASSETS_PER_PAGE = 120;
const GROUPS_PER_PAGE = 12;

/** A request to reload one group, starting from one of its assets. */
interface GroupRequest {
  asset: string;
  assets_per_group: number;
}

/** `12.240` means that a group is drawn from asset 12 outwards, up to 240 assets. */
const GROUP_REQUESTS: Param<GroupRequest[]> = {
  name: "view.groups",
  parse: (text = "") =>
    [...text.matchAll(/(\d+)\.([1-9]\d*)/g)].map(([, asset = "", size]) => ({
      asset,
      assets_per_group: Math.min(Number(size), MAX_ASSETS_PER_GROUP),
    })),
  format: (requests) => requests.map(({ asset, assets_per_group }) => `${asset}.${assets_per_group}`).join("_"),
};
const PAGE_COUNT = countParam("view.pages", 1);

/** Shows all of a datastore's lineage, with one box for each connected group of assets. */
export function GroupsView({ name }: { name: string }) {
  const as_of = useAsOf();
  const [groupRequests, setGroupRequests] = useParam(GROUP_REQUESTS);
  const [pageCount, setPageCount] = useParam(PAGE_COUNT);
  const state = useDiagramState(DATASTORE_DIAGRAM);
  const [jumpTo, setJumpTo] = useState<{ card: string }>();
  const path = useFieldPath(state.focus, { as_of });
  const viewUrl = useViewUrl(name);
  useEscape("view", () => returnTo(viewUrl()));

  const shared = { name, fields: true, as_of };
  const pages = usePages(
    "/datastores/{name}/groups",
    { ...shared, assets_per_group: ASSETS_PER_PAGE, limit: GROUPS_PER_PAGE },
    { holdRows: false },
  );
  const lacksPages = pages.all.length < pageCount && pages.more !== undefined;
  const loadPage = lacksPages && !pages.loadingMore && !pages.error && pages.more;
  useEffect(() => {
    if (loadPage) loadPage();
  }, [loadPage]);
  const reloaded = useQueries({
    queries: groupRequests.map((request) => apiQueryOptions("/datastores/{name}/groups", { ...shared, ...request })),
    combine: combineQueries,
  });

  const { groups, subgraphs, visibleGraph } = useMemo(() => {
    // A reloaded group replaces the earlier version of that group.
    const all = [...(pages.data ?? []), ...reloaded.data.flatMap((page) => page?.items ?? [])];
    const groups = new Map(all.map((group) => [group.id, group]));
    const subgraphs = [...groups.values()].map(({ id, graph, size, own }) => ({
      id,
      graph,
      box: { size, own, datastore: name },
    }));
    return { groups, subgraphs, visibleGraph: indexGraphs(subgraphs.map((subgraph) => subgraph.graph)) };
  }, [pages.data, reloaded.data, name]);
  const cardOptions = useMemo<CardOptions>(() => ({ isHome: (asset) => asset.datastore === name }), [name]);

  const requestsWith = (wanted: GroupRequest) => [
    ...groupRequests.filter(
      ({ asset, assets_per_group }) => asset !== wanted.asset || assets_per_group !== wanted.assets_per_group,
    ),
    wanted,
  ];

  function showMore(id: string) {
    const group = groups.get(id);
    const assets_per_group = (group?.graph.assets.length ?? 0) + ASSETS_PER_PAGE;
    if (group) setGroupRequests(requestsWith({ asset: group.anchor, assets_per_group }));
  }

  function pick(asset: Asset, field?: string) {
    const wanted = { asset: asset.id, assets_per_group: ASSETS_PER_PAGE };
    const requests = visibleGraph.assets.has(asset.id) ? groupRequests : requestsWith(wanted);
    state.setFocus({ card: asset.id, field }, paramChange(GROUP_REQUESTS, requests));
    setJumpTo({ card: asset.id });
  }

  const [, member, onlyOwn] = /^group\.(\d+)(\.own)?$/.exec(state.focus.list ?? "") ?? [];
  const members = member && <GroupMembers datastore={name} member={member} onlyOwn={Boolean(onlyOwn)} onPick={pick} />;
  const total = Math.max(pages.first?.total ?? 0, subgraphs.length);
  const notes = (
    <>
      {pages.first?.truncated && <p className="note">Counting stopped early, so groups may be larger than they say.</p>}
      {pages.data && !subgraphs.length && (
        <p className="note">
          {as_of
            ? "None of its containers had a connection on that date."
            : "None of its containers has a connection yet. They come from OpenLineage events, query history, view definitions and dbt."}
        </p>
      )}
    </>
  );
  return (
    <div className="fill cover">
      <div className="toolbar">
        <CanvasSearch visibleGraph={visibleGraph} datastore={name} onPick={pick} />
        <AsOf />
        {pages.data && (
          <span className="muted">
            {subgraphs.length < total && `${number(subgraphs.length)} of `}
            {count(total, "group")}, largest first
          </span>
        )}
        {pages.more && (
          <button
            type="button"
            className="button"
            disabled={lacksPages}
            onClick={() => setPageCount(pages.all.length + 1)}
          >
            Show more groups
          </button>
        )}
      </div>
      <Diagram
        name={`All lineage of ${name}`}
        {...{ subgraphs, visibleGraph, cardOptions, state, path, notes, showMore, openLineage }}
        listPanel={members ? { title: "Group", content: members } : undefined}
        error={pages.error ?? reloaded.error}
        cameraTarget={{ scene: pages.data && !reloaded.pending && !lacksPages ? `groups ${as_of}` : null, jumpTo }}
      />
    </div>
  );
}
