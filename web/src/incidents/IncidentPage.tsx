import { Link } from "wouter";
import { RunLink } from "../activity/RunState";
import { useRead } from "../api/queries";
import { AssetLink } from "../assets/AssetName";
import { AssetTable, AssetWithBadges } from "../assets/AssetTable";
import { assetUrl } from "../shell/urls";
import { DescriptionList } from "../ui/DescriptionList";
import { number } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { Page, Section } from "../ui/Page";
import { ShowMoreList } from "../ui/ShowMoreList";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { type Incident, ReasonBadge } from "./IncidentList";

function Problems({ problems }: { problems: Incident["problems"] }) {
  return (
    <Table
      rows={problems}
      id={(_, index) => String(index)}
      columns={[
        { title: "Asset", cell: (problem) => <AssetWithBadges asset={problem.asset} /> },
        {
          title: "Reason",
          kind: "tight",
          cell: (problem) => <ReasonBadge reason={problem.reason} closed={problem.closed_at !== null} />,
        },
        { title: "What is wrong", cell: (problem) => problem.detail },
        { title: "Since", kind: "tight", cell: (problem) => <Time at={problem.opened_at} /> },
        { title: "Put right", kind: "tight", cell: (problem) => <Time at={problem.closed_at} /> },
      ]}
    />
  );
}

function IncidentDetails({ incident }: { incident: Incident }) {
  const { id, asset, run, closed_at, problems, problem_count, tier_1, owners } = incident;
  const state = <span className={`badge ${closed_at ? "good" : "bad"}`}>{closed_at ? "Closed" : "Open"}</span>;
  return (
    <Page title={`Incident ${id}`} aside={state}>
      <p className={`note reason ${closed_at ? "" : "bad"}`}>{incident.detail}</p>
      <div className="box padded columns">
        <DescriptionList
          of={{
            "Began at": <AssetLink asset={asset} />,
            Run: run && <RunLink run={run} job />,
            Opened: <Time at={incident.opened_at} exact />,
            Closed: closed_at && <Time at={closed_at} exact />,
          }}
        />
        <DescriptionList
          of={{
            Owners: owners.join(", ") || <span className="muted">None are known</span>,
            Upstream: <Link href={assetUrl(asset.id, {}, "root-cause")}>Problems and recent changes</Link>,
            Downstream: <Link href={assetUrl(asset.id, {}, "impact")}>Everything that it feeds</Link>,
          }}
        />
      </div>
      {incident.truncated && (
        <p className="note warn">More is downstream than was searched for tier 1 assets and owners.</p>
      )}
      <Section title="Problems">
        <ShowMoreList items={problems} size={50}>
          {(shown) => <Problems problems={shown} />}
        </ShowMoreList>
        {problems.length < problem_count && (
          <p className="muted">
            These are the first {number(problems.length)} of {number(problem_count)}.
          </p>
        )}
      </Section>
      <Section title="Tier 1 assets at risk">
        {tier_1.length ? (
          <ShowMoreList items={tier_1} size={50}>
            {(shown) => <AssetTable assets={shown} />}
          </ShowMoreList>
        ) : (
          <p className="muted">It reaches no tier 1 asset.</p>
        )}
      </Section>
    </Page>
  );
}

export function IncidentPage({ id }: { id: string }) {
  const query = useRead("/incidents/{id}", { id });
  return <Loaded query={query}>{(incident) => <IncidentDetails incident={incident} />}</Loaded>;
}
