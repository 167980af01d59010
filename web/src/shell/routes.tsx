import type { ReactNode } from "react";
import { Link } from "wouter";
import { ActivityPage } from "../activity/ActivityPage";
import { RunPage } from "../activity/RunPage";
import { AssetPage } from "../assets/AssetPage";
import { AssetsPage } from "../assets/AssetsPage";
import { ConnectionsPage } from "../assets/ConnectionsPage";
import { CoveragePage } from "../coverage/CoveragePage";
import { DatastorePage } from "../datastores/DatastorePage";
import { DatastoresPage } from "../datastores/DatastoresPage";
import { ExclusionsPage } from "../editing/ExclusionsPage";
import { IncidentsPage } from "../incidents/IncidentList";
import { IncidentPage } from "../incidents/IncidentPage";
import { JobPage } from "../jobs/JobPage";
import { ManagePage } from "../manage/ManagePage";
import { SearchPage } from "../search/SearchPage";
import { TagsPage } from "../tags/TagsPage";
import { ToolsPage } from "../tools/ToolsPage";
import { Empty } from "../ui/Empty";
import { UnusedPage } from "../usage/UnusedPage";
import { OverviewPage } from "./OverviewPage";
import { RolesPage } from "./RolesPage";

/** Every page, by its path. `*` stands for its tabs. The test of accessibility reads the paths from this file. */
const ROUTES: Record<string, (name: string, view: string, other: string | undefined) => ReactNode> = {
  "/": () => <OverviewPage />,
  "/assets/:asset/*": (id, tab) => <AssetPage id={id} tab={tab} />,
  "/assets": () => <AssetsPage />,
  "/datastores/:datastore/*": (name, view, other) => <DatastorePage name={name} view={view} other={other} />,
  "/datastores": () => <DatastoresPage />,
  "/incidents/:incident": (id) => <IncidentPage id={id} />,
  "/incidents": () => <IncidentsPage />,
  "/jobs/:job/*": (id, tab) => <JobPage id={id} tab={tab} />,
  "/jobs": () => <ActivityPage tab="jobs" />,
  "/runs/:run": (id) => <RunPage id={id} />,
  "/runs": () => <ActivityPage tab="runs" />,
  "/events": () => <ActivityPage tab="events" />,
  "/changes": () => <ActivityPage tab="changes" />,
  "/pending-work": () => <ActivityPage tab="pending-work" />,
  "/failed-work": () => <ActivityPage tab="failed-work" />,
  "/unused": () => <UnusedPage />,
  "/coverage": () => <CoveragePage />,
  "/tags": () => <TagsPage />,
  "/exclusions": () => <ExclusionsPage />,
  "/manage/*": (tab) => <ManagePage tab={tab} />,
  "/connections": () => <ConnectionsPage />,
  "/search": () => <SearchPage />,
  "/roles": () => <RolesPage />,
  "/tools": () => <ToolsPage />,
};

/** People cut and edit links, so a part that is not validly encoded is taken as it is. */
function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

/** Shows the first page whose path fits the parts of an address. */
export function Routed({ parts }: { parts: string[] }) {
  const [page = "", name = "", view = "", other] = parts.map(decode);
  for (const [path, render] of Object.entries(ROUTES)) {
    const [, first, second = ""] = path.split("/");
    if (first === page && (name || !second.startsWith(":"))) return render(name, view, other);
  }
  return (
    <Empty title="There is no page at this address">
      <Link href="/">Go to the overview</Link>
    </Empty>
  );
}
