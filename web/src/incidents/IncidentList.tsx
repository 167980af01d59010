import { Link } from "wouter";
import { RunLink } from "../activity/RunState";
import type { ApiResponse } from "../api/client";
import { usePages } from "../api/queries";
import { ShortName } from "../assets/AssetName";
import { AssetWithBadges } from "../assets/AssetTable";
import { assetUrl, buildUrl, useQueryString } from "../shell/urls";
import { CsvButton } from "../ui/CsvButton";
import { Empty } from "../ui/Empty";
import { LoadedList } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Select } from "../ui/Select";
import { Time } from "../ui/Time";

export type Incident = ApiResponse<"/incidents/{id}">;
type Reason = Incident["reason"];

const REASONS: Record<Reason, string> = {
  failed: "Failed",
  late: "Late",
  anomaly: "Anomaly",
  missing_field: "Removed column",
};
const MAX_NAMES = 5;

export function ReasonBadge({ reason, closed }: { reason: Reason; closed: boolean }) {
  const tone = closed ? "" : reason === "late" ? "warn" : "bad";
  return <span className={`badge ${tone}`}>{REASONS[reason]}</span>;
}

function IncidentItem({ incident }: { incident: Incident }) {
  const { id, asset, reason, detail, run, opened_at, closed_at, tier_1, owners, truncated } = incident;
  const url = buildUrl(["incidents", id]);
  const andMore = (total: number) =>
    total > MAX_NAMES && (
      <>
        {" "}
        and <Link href={url}>{total - MAX_NAMES} more</Link>
      </>
    );
  return (
    <li>
      <div className="row">
        <Link href={url} aria-label={`Incident ${id}`}>
          #{id}
        </Link>
        <ReasonBadge reason={reason} closed={closed_at !== null} />
        <AssetWithBadges asset={asset} />
        {closed_at && <span className="badge good">Closed</span>}
        <span className="push muted">
          {closed_at ? "Closed" : "Opened"} <Time at={closed_at ?? opened_at} />
        </span>
      </div>
      <p className="indented reason">
        {detail} {run && reason === "failed" && <RunLink run={run} />}
      </p>
      {tier_1.length > 0 && (
        <p className="indented">
          <span className="muted">Tier 1:</span>{" "}
          {tier_1.slice(0, MAX_NAMES).map((one, index) => (
            <span key={one.id} title={one.name}>
              {index > 0 && ", "}
              <Link href={assetUrl(one.id)}>
                <ShortName asset={one} />
              </Link>
            </span>
          ))}
          {andMore(tier_1.length)}
        </p>
      )}
      {owners.length > 0 && (
        <p className="indented">
          <span className="muted">Owners:</span> {owners.slice(0, MAX_NAMES).join(", ")}
          {andMore(owners.length) || (truncated && " and perhaps more")}
        </p>
      )}
    </li>
  );
}

/** Lists incidents, newest first. It begins with the open ones. */
function IncidentList() {
  const { state = "open", reason } = useQueryString();
  const filters = {
    state: state === "all" ? undefined : (state as Incident["state"]),
    reason: reason as Reason | undefined,
  };
  const pages = usePages("/incidents", { ...filters, limit: 50 });
  const states: [string, string][] = [
    ["closed", "Closed"],
    ["all", "Open or closed"],
  ];
  const empty = (
    <Empty title={state === "all" ? "No incidents" : `No ${state} incidents`}>
      An incident opens when a job fails, a table is late, a check fails, or SQL reads a column that was removed.
    </Empty>
  );
  return (
    <>
      <div className="row">
        <Select label="State" name="state" any="Open" options={states} />
        <Select label="Reason" name="reason" any="Any reason" options={Object.entries(REASONS)} />
        <span className="push" />
        <CsvButton route="/incidents" params={filters} name="incidents" />
      </div>
      {pages.first?.updating && (
        <p className="note warn">The server is still working through a large change, so this list may be behind.</p>
      )}
      <LoadedList pages={pages} empty={empty}>
        {(incidents) => (
          <ul className="box list">
            {incidents.map((incident) => (
              <IncidentItem key={incident.id} incident={incident} />
            ))}
          </ul>
        )}
      </LoadedList>
    </>
  );
}

export const IncidentsPage = () => (
  <Page title="Incidents">
    <IncidentList />
  </Page>
);
