import { useMemo } from "react";
import { useHeldAnswer } from "../api/heldAnswer";
import type { components } from "../api/schema";
import type { Asset, Sent } from "../api/types";
import { AssetLink } from "../assets/AssetName";
import { CountBars } from "../coverage/Bars";
import { assetUrl, currentUrlWith, useQueryString } from "../shell/urls";
import { AsOf, useAsOf } from "../ui/AsOf";
import { CsvButton } from "../ui/CsvButton";
import { DAY_MS, dayOf, startOfDay } from "../ui/days";
import { Empty } from "../ui/Empty";
import { count, number } from "../ui/format";
import { LoadedReport } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { Select } from "../ui/Select";
import { Stat } from "../ui/Stat";
import { Table } from "../ui/Table";
import { Readers } from "./Readers";
import "./usage.css";

type Usage = Sent<components["schemas"]["AssetReads"]>;

const MAX_DAYS_DRAWN = 366;
const PERIODS = ["7", "30", "90", "365"].map((days): [string, string] => [days, `Last ${days} days`]);
const part = (anchor: string) => `${currentUrlWith({})}#${anchor}`;

const rowsOf = ({ readers, views }: Usage) => [
  ...readers.map(({ user }) => `user ${user}`),
  ...views.map(({ asset }) => asset.id),
];

/** A bar for each day of the period for which reads are known, including the days that have none. */
function DailyReads({ usage: { days, since, known_since, known_until }, asOf }: { usage: Usage; asOf?: string }) {
  const reads = new Map(days.map(({ day, reads }) => [day, reads]));
  const known = [...reads.keys(), known_since, known_until].flatMap((day) => (day ? Date.parse(day) : []));
  const last = Math.min(Math.max(...known), asOf ? Date.parse(asOf) : Infinity);
  const first = Math.max(Math.min(...known), since ? Date.parse(since) : 0, last - (MAX_DAYS_DRAWN - 1) * DAY_MS);
  const drawn = Array.from({ length: (last - first) / DAY_MS + 1 }, (_, index) => dayOf(first + index * DAY_MS));
  const most = Math.max(...drawn.map((day) => reads.get(day) ?? 0), 1);
  return (
    <div className="box daily-reads">
      <div className="days" role="img" aria-label={`Reads by day, at most ${number(most)}`}>
        {drawn.map((day) => (
          <span key={day} title={`${day}: ${count(reads.get(day) ?? 0, "read")}`}>
            <span style={{ height: `${(100 * (reads.get(day) ?? 0)) / most}%` }} />
          </span>
        ))}
      </div>
      <div className="row muted small">
        <span>{drawn[0]}</span>
        <span>At most {number(most)} a day</span>
        <span>{drawn.at(-1)}</span>
      </div>
    </div>
  );
}

function UsageReport({ usage, asOf }: { usage: Usage; asOf?: string }) {
  const { asset, reads, readers, views, unread_fields, known_since, known_until } = usage;
  const known = known_since
    ? `Reads are known from ${known_since} to ${known_until}.`
    : "Its datastore has no query history with reads, so it may have readers that are not shown.";
  if (!reads) return <Empty title={known_since ? "No query has read it" : "Reads are not collected"}>{known}</Empty>;
  const fields = Object.entries(usage.fields).sort(([, one], [, other]) => other - one);
  return (
    <>
      <div className="stats">
        <Stat label="Reads" href={part("days")} value={number(reads)} />
        <Stat label="Only through views" href={part("views")} value={number(reads - usage.direct_reads)} />
        <Stat label="Readers" href={part("users")} value={number(readers.length)} />
        <Stat label="Last read" href={part("days")} value={usage.days.at(-1)?.day ?? "–"} />
      </div>
      <Section title="By day" anchor="days" aside={<span className="muted">{known}</span>}>
        <DailyReads usage={usage} asOf={asOf} />
      </Section>
      <div className="columns">
        <Section title="By user" anchor="users">
          <Readers readers={readers} />
        </Section>
        <Section title="By field">
          {fields.length > 0 && (
            <div className="field-reads">
              <CountBars
                rows={fields.map(([field, count]) => ({ label: field, href: assetUrl(asset.id, { field }), count }))}
              />
            </div>
          )}
          {!fields.length && <p className="muted">No query is known to have read a field.</p>}
          {unread_fields.length > 0 && <p className="muted">No query read {unread_fields.join(", ")}.</p>}
        </Section>
      </div>
      {views.length > 0 && (
        <Section title="Through views" anchor="views">
          <Table
            rows={views}
            id={(view) => view.asset.id}
            columns={[
              { title: "View", cell: (view) => <AssetLink asset={view.asset} /> },
              { title: "Reads", kind: "figure", cell: (view) => number(view.reads) },
            ]}
          />
        </Section>
      )}
    </>
  );
}

/** Shows who queries an asset, and which of its fields. */
export function UsageTab({ asset }: { asset: Asset }) {
  const [days, as_of] = [Number(useQueryString().days), useAsOf()];
  const since = useMemo(() => {
    const start = (as_of ? Date.parse(as_of) : Date.now()) - (days - 1) * DAY_MS;
    return days > 0 && start > 0 ? startOfDay(dayOf(start)) : undefined;
  }, [days, as_of]);
  const params = { id: asset.id, since, as_of };
  return (
    <>
      <div className="row">
        <Select label="Period" name="days" any="All known reads" options={PERIODS} />
        <AsOf />
        <span className="push" />
        <CsvButton route="/assets/{id}/usage" params={params} name={`usage of ${asset.name}`} />
      </div>
      <LoadedReport query={useHeldAnswer("/assets/{id}/usage", params, rowsOf)}>
        {(usage) => <UsageReport usage={usage} asOf={as_of} />}
      </LoadedReport>
    </>
  );
}
