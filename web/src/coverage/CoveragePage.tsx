import { Link } from "wouter";
import type { Params } from "../api/client";
import { useRead } from "../api/queries";
import type { Coverage } from "../api/types";
import { DatastoreSelect } from "../datastores/DatastoreSelect";
import { useQueryString } from "../shell/urls";
import { AsOf, useAsOf } from "../ui/AsOf";
import { Empty } from "../ui/Empty";
import { count, number, percent, underscoresToSpaces } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { Page, Section } from "../ui/Page";
import { Select } from "../ui/Select";
import { Stat } from "../ui/Stat";
import { BarLegend, CountBars, CoverageBars } from "./Bars";
import { CoverageLists } from "./CoverageLists";
import { listUrl } from "./lists";

const tierName = (tier: string) => (tier === "none" ? "No tier" : `Tier ${tier}`);
const TIERS = [..."123456789", "none"].map((tier): [string, string] => [tier, tierName(tier)]);

function Charts({ coverage }: { coverage: Coverage }) {
  const { containers, with_lineage, with_field_lineage, without_field_lineage } = coverage;
  const causes = Object.entries(coverage.gaps_by_cause).sort(([, a], [, b]) => b - a);
  return (
    <>
      <div className="stats">
        <Stat
          label="Table coverage"
          href={listUrl("with_lineage")}
          value={percent(coverage.table_coverage)}
          hint={`${number(with_lineage)} of ${count(containers, "container")} have a connection`}
        />
        <Stat
          label="Field coverage"
          href={listUrl("with_field_lineage")}
          value={percent(coverage.field_coverage)}
          hint={`${number(with_field_lineage)} of the ${number(with_field_lineage + without_field_lineage)} that are not landing tables`}
        />
        <Stat label="Gaps" href={listUrl("gaps")} value={number(coverage.gaps)} hint={count(causes.length, "cause")} />
        <Stat
          label="Unowned"
          href={listUrl("unowned")}
          value={number(coverage.unowned)}
          hint={`of ${count(containers, "container")}`}
        />
      </div>
      <div className="columns">
        <Section title="By datastore" aside={<BarLegend />}>
          <CoverageBars
            rows={Object.entries(coverage.by_datastore).map(([datastore, counts]) => ({
              label: datastore,
              filter: { datastore },
              counts,
            }))}
          />
        </Section>
        <div className="stack roomy">
          <Section title="By tier">
            <CoverageBars
              rows={Object.entries(coverage.by_tier).map(([tier, counts]) => ({
                label: tierName(tier),
                filter: { tier },
                counts,
              }))}
            />
          </Section>
          {causes.length > 0 && (
            <Section title="Gaps by cause">
              <CountBars
                rows={causes.map(([cause, count]) => ({
                  label: underscoresToSpaces(cause),
                  href: listUrl("gaps", { cause }),
                  count,
                }))}
              />
            </Section>
          )}
        </div>
      </div>
    </>
  );
}

export function CoveragePage() {
  const { datastore, tier } = useQueryString();
  const scope = { datastore, tier: tier as Params<"/coverage">["tier"], as_of: useAsOf() };
  const filters = (
    <div className="row">
      <DatastoreSelect />
      <Select label="Tier" name="tier" any="Any tier" options={TIERS} />
      <AsOf />
    </div>
  );
  return (
    <Page title="Coverage" aside={filters}>
      <Loaded query={useRead("/coverage", scope, { keepPrevious: true })}>
        {(coverage) => (
          <>
            {coverage.containers > 0 ? (
              <Charts coverage={coverage} />
            ) : (
              <Empty title="There are no containers to count">
                Coverage counts the tables and files of <Link href="/datastores">registered datastores</Link>.
              </Empty>
            )}
            <CoverageLists coverage={coverage} scope={scope} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
