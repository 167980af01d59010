// Lists the assets or gaps that make up each count on the coverage page.
import type { Params } from "../api/client";
import { usePages } from "../api/queries";
import type { Coverage } from "../api/types";
import { AssetTable, AssetWithBadges } from "../assets/AssetTable";
import { GapList } from "../assets/GapList";
import { RegisterButton } from "../datastores/RegisterButton";
import { Suggestions } from "../names/Suggestions";
import { currentUrlWith, useQueryString } from "../shell/urls";
import { CsvButton } from "../ui/CsvButton";
import { Empty } from "../ui/Empty";
import { number, underscoresToSpaces } from "../ui/format";
import { LoadedList } from "../ui/Loaded";
import { Select } from "../ui/Select";
import { Table } from "../ui/Table";
import { Tabs } from "../ui/Tabs";

type Scope = Pick<Params<"/coverage">, "datastore" | "tier">;

const LISTS = {
  gaps: ["Gaps", "What is known to be unknown, and what would close it."],
  unowned: ["Unowned", "Containers that nobody is named as owning."],
  without_lineage: ["No lineage", "Containers with no connection at all."],
  without_field_lineage: ["No field lineage", "Containers whose incoming fields are unknown, or have a gap."],
  history_only: ["History only", "Containers that are written, but only query history says by what."],
  external: ["External", "Datasets in no datastore that touch a container. Register their systems to bring them in."],
} as const;
type List = keyof typeof LISTS;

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
    <LoadedList pages={usePages("/coverage/external", scope)} empty={NONE}>
      {(rows) => (
        <Table
          rows={rows}
          id={({ asset }) => asset.id}
          columns={[
            { title: "Dataset", cell: ({ asset }) => <AssetWithBadges asset={asset} /> },
            { title: "Namespace", cell: ({ asset }) => asset.namespace },
            { title: "Feeds", kind: "figure", cell: (row) => number(row.downstream) },
            { title: "Of tier 1", kind: "figure", cell: (row) => number(row.tier_1) },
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
  const { list: asked, cause } = useQueryString();
  const names = Object.keys(LISTS) as List[];
  const list = names.find((name) => name === asked) ?? "gaps";
  const causes = Object.keys(coverage.gaps_by_cause).map((gapCause): [string, string] => [
    gapCause,
    underscoresToSpaces(gapCause),
  ]);
  return (
    <section className="section" aria-label="Behind the counts">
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
