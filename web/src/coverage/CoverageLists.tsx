// Lists the assets or gaps that make up each count on the coverage page.

import type { Params } from "../api/client";
import { usePages } from "../api/queries";
import type { Coverage } from "../api/types";
import { AssetTable, AssetWithBadges } from "../assets/AssetTable";
import { GapList } from "../assets/GapList";
import { RegisterButton } from "../datastores/RegisterButton";
import { Suggestions } from "../names/Suggestions";
import { useParam } from "../shell/params";
import { assetUrl, currentUrlWith, useQueryString } from "../shell/urls";
import { useAnchor } from "../ui/anchor";
import { CsvButton } from "../ui/CsvButton";
import { Empty } from "../ui/Empty";
import { underscoresToSpaces } from "../ui/format";
import { LoadedList } from "../ui/Loaded";
import { Select } from "../ui/Select";
import { CountLink } from "../ui/Stat";
import { Table } from "../ui/Table";
import { Tabs } from "../ui/Tabs";
import { LIST, LISTS, type List } from "./lists";

type Scope = Pick<Params<"/coverage">, "datastore" | "tier" | "as_of">;

const NONE = <Empty title="There are none" />;

function Gaps({ scope, cause }: { scope: Scope; cause?: string }) {
  return (
    <LoadedList pages={usePages("/coverage/gaps", { ...scope, cause, limit: 50 })} empty={NONE}>
      {(gaps) => <GapList gaps={gaps} />}
    </LoadedList>
  );
}

function External({ scope }: { scope: Scope }) {
  return (
    <LoadedList pages={usePages("/coverage/external", scope, { keyOf: (row) => row.asset.id })} empty={NONE}>
      {(rows) => (
        <Table
          rows={rows}
          id={({ asset }) => asset.id}
          columns={[
            { title: "Dataset", cell: ({ asset }) => <AssetWithBadges asset={asset} /> },
            { title: "Namespace", cell: ({ asset }) => asset.namespace },
            {
              title: "Feeds",
              kind: "figure",
              cell: (row) => (
                <CountLink
                  value={row.downstream}
                  href={assetUrl(row.asset.id, {}, "impact")}
                  title="List what it feeds"
                />
              ),
            },
            {
              title: "Of tier 1",
              kind: "figure",
              cell: (row) => (
                <CountLink
                  value={row.tier_1}
                  href={assetUrl(row.asset.id, { only: "tier_1" }, "impact")}
                  title="List the tier 1 assets that it feeds"
                />
              ),
            },
            { title: "", kind: "tight", cell: ({ asset }) => <RegisterButton from={asset} /> },
          ]}
        />
      )}
    </LoadedList>
  );
}

function Containers({ scope, count }: { scope: Scope; count: string }) {
  return (
    <LoadedList pages={usePages("/coverage/{count}", { ...scope, count })} empty={NONE}>
      {(assets) => <AssetTable assets={assets} />}
    </LoadedList>
  );
}

export function CoverageLists({ coverage, scope }: { coverage: Coverage; scope: Scope }) {
  const { cause } = useQueryString();
  const [list] = useParam(LIST);
  const names = Object.keys(LISTS) as List[];
  const causes = Object.keys(coverage.gaps_by_cause).map((gapCause): [string, string] => [
    gapCause,
    underscoresToSpaces(gapCause),
  ]);
  return (
    <section ref={useAnchor("list")} className="section" aria-label="Behind the counts">
      <Tabs
        label="Lists"
        tabs={names.map((name) => ({
          label: LISTS[name][0],
          href: currentUrlWith({ list: name, cause: null }),
          current: name === list,
          count: coverage[name],
        }))}
      />
      <div className="row">
        <p className="muted">{LISTS[list][1]}</p>
        <span className="push" />
        {list === "gaps" && <Select label="Cause" name="cause" any="Any cause" options={causes} />}
        {list === "gaps" ? (
          <CsvButton route="/coverage/gaps" params={{ ...scope, cause }} name={list} />
        ) : (
          <CsvButton route="/coverage/{count}" params={{ ...scope, count: list }} name={list} />
        )}
      </div>
      {list === "gaps" && <Gaps scope={scope} cause={cause} />}
      {list === "external" && <External scope={scope} />}
      {list === "external" && <Suggestions />}
      {list !== "gaps" && list !== "external" && <Containers scope={scope} count={list} />}
    </section>
  );
}
