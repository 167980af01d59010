import { Link } from "wouter";
import type { Params } from "../api/client";
import { type Pages, usePages } from "../api/queries";
import type { components } from "../api/schema";
import type { Sent } from "../api/types";
import { AssetLocation, AssetTable, AssetWithBadges, Owners } from "../assets/AssetTable";
import { DatastoreSelect } from "../datastores/DatastoreSelect";
import { choiceParam, useParam } from "../shell/params";
import { currentUrlWith, datastoreUrl, jobUrl, useQueryString } from "../shell/urls";
import { CsvButton } from "../ui/CsvButton";
import { Empty } from "../ui/Empty";
import { count, number } from "../ui/format";
import { LoadedList } from "../ui/Loaded";
import { Page, Section } from "../ui/Page";
import { Select } from "../ui/Select";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";

type Unused = Sent<components["schemas"]["UnusedTables"]>;
type Writer = Unused["items"][number]["jobs"][number];

const PERIODS = ["30", "180", "365"].map((days): [string, string] => [days, `Unread for ${days} days`]);
const LIST = choiceParam("list", ["unused", "undecided", "gaps"]);
const LISTS = {
  unused: { route: "/unused", title: "Unused tables" },
  undecided: {
    route: "/unused/undecided",
    title: "Tables that may be unused",
    note: "These tables have no known read, but their readers may be unseen, as behind a dashboard.",
  },
  gaps: {
    route: "/unused/gaps",
    title: "Assets in use that have gaps",
    note: "These assets may be in use, and each has a gap that may hide an unused table among its inputs.",
  },
} as const;
const NONE = <span className="muted">–</span>;

function writerName({ type, name, user }: Writer): string {
  if (type === "history") return user ? `SQL by ${user}` : "SQL in query history";
  return type === "dbt" ? `The dbt project ${name}` : name;
}

const Writers = ({ jobs }: { jobs: Writer[] }) =>
  jobs.map((job) => (
    <div key={`${job.type} ${job.id ?? job.name} ${job.user}`}>
      {job.id ? <Link href={jobUrl(job.id)}>{writerName(job)}</Link> : writerName(job)}{" "}
      <span className="muted">
        <Time at={job.last_seen} />
      </span>
    </div>
  ));

const KnownReads = ({ coverage }: Pick<Unused, "coverage">) => (
  <Table
    rows={coverage}
    id={({ datastore }) => datastore}
    columns={[
      { title: "Datastore", cell: ({ datastore }) => <Link href={datastoreUrl(datastore)}>{datastore}</Link> },
      { title: "First read", kind: "tight", cell: ({ known_since }) => known_since ?? NONE },
      { title: "Last read", kind: "tight", cell: ({ known_until }) => known_until ?? NONE },
      { title: "Days with reads", kind: "figure", cell: ({ days_with_reads }) => number(days_with_reads) },
      {
        title: "What is listed",
        cell: ({ reason, unread_since }) => (reason ? `Nothing. ${reason}` : `Tables unread since ${unread_since}.`),
      },
    ]}
  />
);

function UnusedTables({ pages }: { pages: Pages<Unused["items"][number], Unused> }) {
  const { undecided = 0, gaps = 0 } = pages.first ?? {};
  const empty = (
    <Empty title="No table is known to be unused">
      A table is listed once query history shows that nothing has read it, or anything downstream of it.
    </Empty>
  );
  return (
    <>
      {undecided > 0 && (
        <p className="note prose">
          Left out: <Link href={currentUrlWith({ list: "undecided" })}>{count(undecided, "table")}</Link> with no known
          read, whose readers may be unseen, as behind a dashboard.
        </p>
      )}
      {gaps > 0 && (
        <p className="note prose">
          Gaps in <Link href={currentUrlWith({ list: "gaps" })}>{count(gaps, "asset")}</Link> in use may hide readers of
          these tables.
        </p>
      )}
      <LoadedList pages={pages} empty={empty}>
        {(items) => (
          <Table
            rows={items}
            id={({ asset }) => asset.id}
            columns={[
              { title: "Table", cell: ({ asset }) => <AssetWithBadges asset={asset} /> },
              { title: "Datastore", cell: ({ asset }) => <AssetLocation asset={asset} /> },
              { title: "Owners", cell: ({ asset }) => <Owners asset={asset} /> },
              { title: "Last read", kind: "tight", cell: ({ last_read }) => last_read ?? NONE },
              { title: "Still written by", cell: ({ jobs }) => (jobs.length ? <Writers jobs={jobs} /> : NONE) },
            ]}
          />
        )}
      </LoadedList>
    </>
  );
}

/** Lists the assets behind one of the two counts that qualify the unused tables. */
const CountedAssets = ({ list, params }: { list: "undecided" | "gaps"; params: Params<"/unused"> }) => (
  <>
    <p className="prose">
      {LISTS[list].note} <Link href={currentUrlWith({ list: null })}>Back to the unused tables</Link>
    </p>
    <LoadedList
      pages={usePages<"/unused/undecided" | "/unused/gaps">(LISTS[list].route, params)}
      empty={<Empty title="There are none" />}
    >
      {(assets) => <AssetTable assets={assets} />}
    </LoadedList>
  </>
);

/** Lists the tables that nothing reads, and says for which datastores that can be known. */
export function UnusedPage() {
  const { datastore, days } = useQueryString();
  const [list] = useParam(LIST);
  const params = { datastore, days: days ? Number(days) : undefined };
  const pages = usePages("/unused", { ...params, limit: 50 }, { keyOf: (table) => table.asset.id });
  const filters = (
    <div className="row">
      <DatastoreSelect />
      <Select label="Period" name="days" any="Unread for 90 days" options={PERIODS} />
      <CsvButton route={LISTS[list].route} params={params} name={list} />
    </div>
  );
  const coverage = pages.first?.coverage ?? [];
  return (
    <Page title={LISTS[list].title} aside={filters}>
      {list === "unused" ? <UnusedTables pages={pages} /> : <CountedAssets list={list} params={params} />}
      {coverage.length > 0 && (
        <Section title="How far reads are known">
          <KnownReads coverage={coverage} />
        </Section>
      )}
    </Page>
  );
}
