import { useQueries } from "@tanstack/react-query";
import { useMemo, useState } from "react";
import { reading, together, usePages } from "../api/queries";
import type { Asset } from "../api/types";
import { CanvasSearch } from "../lineage/CanvasSearch";
import { Diagram } from "../lineage/Diagram";
import { useFieldPath } from "../lineage/fieldPath";
import { type Focus, indexed } from "../lineage/model";
import type { Dressing } from "../lineage/useCards";
import { count, number } from "../ui/words";
import { openLineage } from "./LineageOverlay";

const ASSETS_AT_ONCE = 120;
const GROUPS_AT_ONCE = 12;

/** Asks for one group again, drawn outwards from one of its assets. */
interface Redrawing {
  asset: string;
  assets_per_group: number;
}

/** All of a datastore's lineage, as one box for each connected group. */
export function GroupsView({ name }: { name: string }) {
  const [redrawings, setRedrawings] = useState<Redrawing[]>([]);
  const [focus, setFocus] = useState<Focus>({});
  const [visit, setVisit] = useState<{ card: string }>();
  const path = useFieldPath(focus);
  const shared = { name, fields: true };
  const pages = usePages("/datastores/{name}/groups", {
    ...shared,
    assets_per_group: ASSETS_AT_ONCE,
    limit: GROUPS_AT_ONCE,
  });
  const redrawn = useQueries({
    queries: redrawings.map((one) => reading("/datastores/{name}/groups", { ...shared, ...one })),
    combine: together,
  });

  const { groups, parts, drawn } = useMemo(() => {
    // A later drawing of a group takes the place of an earlier one.
    const all = [...(pages.data ?? []), ...redrawn.data.flatMap((page) => page?.items ?? [])];
    const groups = new Map(all.map((group) => [group.id, group]));
    const parts = [...groups.values()].map(({ id, graph, size, own }) => ({
      id,
      graph,
      box: { size, own, datastore: name },
    }));
    return { groups, parts, drawn: indexed(parts.map((part) => part.graph)) };
  }, [pages.data, redrawn.data, name]);
  const dressing = useMemo<Dressing>(() => ({ isHome: (asset) => asset.datastore === name }), [name]);

  function redraw(wanted: Redrawing) {
    setRedrawings([
      ...redrawings.filter((one) => one.asset !== wanted.asset || one.assets_per_group !== wanted.assets_per_group),
      wanted,
    ]);
  }

  function showMore(id: string) {
    const group = groups.get(id);
    if (group) redraw({ asset: group.anchor, assets_per_group: group.graph.assets.length + ASSETS_AT_ONCE });
  }

  function pick(asset: Asset, field?: string) {
    if (!drawn.assets.has(asset.id)) redraw({ asset: asset.id, assets_per_group: ASSETS_AT_ONCE });
    setFocus({ card: asset.id, field });
    setVisit({ card: asset.id });
  }

  const total = Math.max(pages.first?.total ?? 0, parts.length);
  const notes = (
    <>
      {pages.first?.truncated && <p className="note">Counting stopped early, so groups may be larger than they say.</p>}
      {pages.data && !parts.length && (
        <p className="note">
          None of its containers has a connection yet. They come from OpenLineage events, query history, view
          definitions and dbt.
        </p>
      )}
    </>
  );
  return (
    <>
      <div className="toolbar">
        <CanvasSearch drawn={drawn} datastore={name} onPick={pick} />
        {pages.data && (
          <span className="muted">
            {parts.length < total && `${number(parts.length)} of `}
            {count(total, "group")}, largest first
          </span>
        )}
        {pages.more && (
          <button type="button" className="button" disabled={pages.loadingMore} onClick={pages.more}>
            Show more groups
          </button>
        )}
      </div>
      <Diagram
        name={`All lineage of ${name}`}
        {...{ parts, drawn, dressing, focus, path, notes, showMore, openLineage }}
        onFocus={setFocus}
        error={pages.error ?? redrawn.error}
        aim={{ scene: pages.data && !redrawn.pending ? "groups" : null, visit }}
      />
    </>
  );
}
