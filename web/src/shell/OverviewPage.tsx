import { Link } from "wouter";
import { RunTable } from "../activity/RunTable";
import { SetupInstructions } from "../activity/SetupInstructions";
import { usePages, useRead } from "../api/queries";
import { AssetTable } from "../assets/AssetTable";
import { DatastoreTiles } from "../datastores/DatastoreTiles";
import { number } from "../ui/format";
import { Loaded, LoadedList } from "../ui/Loaded";
import { Page, Section } from "../ui/Page";
import { Stat } from "../ui/Stat";
import { buildUrl } from "./urls";

function MostLinked() {
  return (
    <Section title="Most links" aside={<Link href="/assets">All assets</Link>}>
      <LoadedList pages={usePages("/assets", { sort: "links", limit: 8 })} empty={null} firstPageOnly>
        {(assets) => <AssetTable assets={assets} />}
      </LoadedList>
    </Section>
  );
}

function LatestRuns({ state }: { state?: "FAIL" }) {
  const empty = <p className="muted">No run has {state ? "failed" : "been reported"}.</p>;
  return (
    <Section
      title={state ? "Latest failed runs" : "Latest runs"}
      aside={<Link href={buildUrl(["runs"], { state })}>{state ? "All failed runs" : "All runs"}</Link>}
    >
      <LoadedList pages={usePages("/runs", { state, limit: 5 })} empty={empty} firstPageOnly>
        {(runs) => <RunTable runs={runs} />}
      </LoadedList>
    </Section>
  );
}

export function OverviewPage() {
  const status = useRead("/status", {});
  return (
    <Page title="Overview">
      <Loaded query={status}>
        {({ counts }) =>
          !counts.assets && !counts.runs && !counts.events ? (
            <SetupInstructions title="No lineage has arrived yet" />
          ) : (
            <>
              <div className="stats">
                <Stat label="Assets" value={number(counts.assets)} href="/assets" />
                <Stat label="Connections" value={number(counts.connections)} href="/connections" />
                <Stat label="Runs" value={number(counts.runs)} href="/runs" />
                <Stat label="Gaps" value={number(counts.gaps)} href="/coverage#list" />
              </div>
              {!counts.assets && (
                <p className="note prose">
                  Events have arrived, but none of them gives lineage yet. A run needs inputs, outputs or SQL for that.{" "}
                  <Link href="/events">See what they hold</Link>.
                </p>
              )}
              <DatastoreTiles />
              {counts.assets ? <MostLinked /> : <LatestRuns />}
              <LatestRuns state="FAIL" />
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
