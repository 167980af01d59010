import { useMemo } from "react";
import type { Affected, Impact } from "../api/types";
import { affectedParts } from "../lineage/members";
import { currentUrlWith, useQueryString } from "../shell/urls";
import { Empty } from "../ui/Empty";
import { FilterChip } from "../ui/FilterChip";
import { count, number } from "../ui/format";
import { Section } from "../ui/Page";
import { ShowMoreList } from "../ui/ShowMoreList";
import { Stat } from "../ui/Stat";
import { Table } from "../ui/Table";
import { ReaderNames, Readers } from "../usage/Readers";
import { AssetLocation, AssetWithBadges, Owners } from "./AssetTable";
import { GapList } from "./GapList";
import { IntermediateAssets } from "./IntermediateAssets";
import { SUBSET_NAMES, type Subset, useSubset } from "./impactFilter";

function fieldsOf(item: Affected): string {
  const { all_fields, more_fields } = item;
  const fields = affectedParts(item);
  return all_fields || !fields.length ? "All" : fields.join(", ") + (more_fields ? ", and perhaps more" : "");
}

function AffectedTable({ impact, items }: { impact: Impact; items: Affected[] }) {
  const assets = useMemo(
    () => new Map([...impact.filtered_out, ...impact.items.map(({ asset }) => asset)].map((one) => [one.id, one])),
    [impact],
  );
  return (
    <Table
      rows={items}
      id={({ asset }) => asset.id}
      columns={[
        {
          title: "Asset",
          cell: ({ asset, certain, stale }) => (
            <div className="row">
              <AssetWithBadges asset={asset} />
              {!certain && (
                <span className="badge warn" title="Every path to it crosses lineage that is not known">
                  uncertain
                </span>
              )}
              {stale && <span className="badge warn">stale</span>}
            </div>
          ),
        },
        (impact.fields.length > 0 || items.some((item) => !item.all_fields)) && { title: "Fields", cell: fieldsOf },
        { title: "Hops", kind: "figure", cell: ({ distance }) => distance },
        { title: "Through", cell: ({ path }) => <IntermediateAssets path={path} assets={assets} /> },
        { title: "Datastore", cell: ({ asset }) => <AssetLocation asset={asset} /> },
        { title: "Owners", cell: ({ asset }) => <Owners asset={asset} /> },
        impact.readers.length > 0 && { title: "Read by", cell: ({ readers }) => <ReaderNames readers={readers} /> },
      ]}
    />
  );
}

function Totals({ impact, owners, hasTextFilter }: { impact: Impact; owners: string[]; hasTextFilter: boolean }) {
  return (
    <div className="stats">
      {(Object.keys(SUBSET_NAMES) as Subset[]).map((subset) => (
        <Stat
          key={subset}
          label={SUBSET_NAMES[subset]}
          value={number(impact.totals?.[subset || "assets"] ?? 0) + (impact.truncated ? "+" : "")}
          href={currentUrlWith({ only: subset, ...(hasTextFilter && { q: null }) })}
        />
      ))}
      <Stat label="Owners to tell" value={number(owners.length)} href={`${currentUrlWith({})}#owners`} />
    </div>
  );
}

/** Returns a key for each row of the report, for `useHeldAnswer`. */
export const rowsOfImpact = ({ items, gaps, nearby_gaps }: Impact) =>
  [...items.map(({ asset }) => asset), ...gaps, ...nearby_gaps].map(({ id }) => id);

interface Props {
  impact: Impact;
  /** Whether the address's `q` filters this report, so that a click on a total must clear it. */
  hasTextFilter?: boolean;
  /** Replaces the owners of the affected assets, as a failed run's own outputs have owners too. */
  owners?: string[];
}

export function ImpactReport({ impact, hasTextFilter = false, owners }: Props) {
  const { items, totals, gaps, nearby_gaps } = impact;
  const subset = useSubset();
  useQueryString(); // the links keep the other filters
  const [total, toTell] = [totals?.assets ?? 0, owners ?? totals?.owners ?? []];
  return (
    <>
      {impact.truncated && <p className="note warn">This answer was cut at {count(total, "asset")}.</p>}
      {impact.unknown_fields.length > 0 && (
        <p className="note warn">Nothing shows that this asset has a field {impact.unknown_fields.join(", ")}.</p>
      )}
      {impact.own_fields.length > 0 && (
        <p className="note">
          In the same table, it also affects <strong>{impact.own_fields.join(", ")}</strong>.
        </p>
      )}
      {total ? (
        <>
          <Totals impact={impact} owners={toTell} hasTextFilter={hasTextFilter} />
          {(subset || items.length < total) && (
            <div className="row">
              <FilterChip text={subset && SUBSET_NAMES[subset]} clears={["only"]} />
              <span className="muted">
                {number(items.length)} of {count(total, "asset")}
              </span>
            </div>
          )}
          {items.length ? (
            <ShowMoreList items={items}>{(shown) => <AffectedTable impact={impact} items={shown} />}</ShowMoreList>
          ) : (
            <Empty title="None of them matches the filter" />
          )}
        </>
      ) : (
        <Empty title={`${impact.own_fields.length ? "No other asset" : "Nothing"} is known to lie downstream`}>
          A reader appears here once a run, a query, a definition or a person reports it.
        </Empty>
      )}
      {(total > 0 || toTell.length > 0) && (
        <Section title="Owners to tell" anchor="owners">
          <p className={toTell.length ? undefined : "muted"}>{toTell.join(", ") || "None of these has an owner."}</p>
        </Section>
      )}
      {impact.readers.length > 0 && (
        <Section title={`Who has queried it, or what it reaches, since ${impact.readers_since}`}>
          <Readers readers={impact.readers} />
        </Section>
      )}
      {gaps.length > 0 && (
        <Section title="Gaps on the way">
          <GapList gaps={gaps} />
        </Section>
      )}
      {nearby_gaps.length > 0 && (
        <Section title="Gaps nearby, which may hide other readers">
          <GapList gaps={nearby_gaps} />
        </Section>
      )}
      {impact.gaps_truncated && <p className="muted">There are more gaps than are listed.</p>}
    </>
  );
}
