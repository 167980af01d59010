import { useState } from "react";
import { Link } from "wouter";
import { usePathname } from "wouter/use-browser-location";
import { ActivityPage } from "../activity/ActivityPage";
import { RunPage } from "../activity/RunPage";
import { isUnauthorised } from "../api/client";
import { storedKey } from "../api/key";
import { useLiveUpdates } from "../api/live";
import { useRead } from "../api/queries";
import { AssetPage } from "../assets/AssetPage";
import { AssetsPage } from "../assets/AssetsPage";
import { NameScope } from "../assets/NameScope";
import { CoveragePage } from "../coverage/CoveragePage";
import { DatastorePage } from "../datastores/DatastorePage";
import { DatastoresPage } from "../datastores/DatastoresPage";
import { ExclusionsPage } from "../editing/ExclusionsPage";
import { IncidentsPage } from "../incidents/IncidentList";
import { IncidentPage } from "../incidents/IncidentPage";
import { JobPage } from "../jobs/JobPage";
import { TagsPage } from "../tags/TagsPage";
import { ToolsPage } from "../tools/ToolsPage";
import { Empty } from "../ui/Empty";
import { Loaded, Loading } from "../ui/Loaded";
import { UnusedPage } from "../usage/UnusedPage";
import { ErrorBoundary } from "./ErrorBoundary";
import { IncompleteBanner } from "./IncompleteBanner";
import { OverviewPage } from "./OverviewPage";
import { withoutPrefix } from "./pathPrefix";
import { RoleContext } from "./permissions";
import { RolesPage } from "./RolesPage";
import { SignIn } from "./SignIn";
import { TopBar } from "./TopBar";

function Routed({ parts }: { parts: string[] }) {
  const [page = "", name, view = "", other] = parts.map(decodeURIComponent);
  if (page === "") return <OverviewPage />;
  if (page === "assets") return name ? <AssetPage id={name} tab={view} /> : <AssetsPage />;
  if (page === "datastores") return name ? <DatastorePage name={name} view={view} other={other} /> : <DatastoresPage />;
  if (page === "incidents") return name ? <IncidentPage id={name} /> : <IncidentsPage />;
  if (page === "unused") return <UnusedPage />;
  if (page === "coverage") return <CoveragePage />;
  if (page === "jobs" && name) return <JobPage id={name} tab={view} />;
  if (page === "runs" && name) return <RunPage id={name} />;
  if (page === "runs" || page === "jobs" || page === "events" || page === "changes" || page === "failed-work")
    return <ActivityPage tab={page} />;
  if (page === "tags") return <TagsPage />;
  if (page === "roles") return <RolesPage />;
  if (page === "tools") return <ToolsPage />;
  if (page === "exclusions") return <ExclusionsPage />;
  return (
    <Empty title="There is no page at this address">
      <Link href="/">Go to the overview</Link>
    </Empty>
  );
}

export function App() {
  const parts = withoutPrefix(usePathname()).split("/").slice(1);
  const revision = useLiveUpdates();
  const status = useRead("/status", {});
  // A query with no data forgets its error while it refetches. The sign-in page must stay, or it would lose its state.
  const [last, setLast] = useState({ error: status.error, hadKey: false });
  if (!status.isFetching && status.error !== last.error) setLast({ error: status.error, hadKey: storedKey() !== null });
  if (last.error && isUnauthorised(last.error)) {
    return <SignIn keyRefusal={last.hadKey ? last.error.message : undefined} />;
  }
  // A page's answers are dated by the revision, so the first one must be known before they are asked for.
  if (!status.data || !revision.isFetched) return <Loaded query={status}>{() => <Loading />}</Loaded>;
  return (
    <RoleContext value={status.data.role}>
      <TopBar page={parts[0] ?? ""} status={status.data} isOffline={revision.isError} />
      <IncompleteBanner reason={status.data.incomplete} />
      <main id="content" tabIndex={-1}>
        <ErrorBoundary key={parts.slice(0, 2).join("/")}>
          <NameScope>
            <Routed parts={parts} />
          </NameScope>
        </ErrorBoundary>
      </main>
    </RoleContext>
  );
}
