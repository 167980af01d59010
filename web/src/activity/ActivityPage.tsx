import { JobList } from "../jobs/JobList";
import { ScrollArea, useTitle } from "../ui/Page";
import { Tabs } from "../ui/Tabs";
import { ChangeList } from "./ChangeList";
import { EventList } from "./EventList";
import { FailedWorkList } from "./FailedWorkList";
import { PendingWorkList } from "./PendingWorkList";
import { RunList } from "./RunList";

const TABS = {
  runs: { label: "Runs", Content: RunList },
  jobs: { label: "Jobs", Content: JobList },
  events: { label: "Events", Content: EventList },
  changes: { label: "Changes", Content: ChangeList },
  "pending-work": { label: "Pending work", Content: PendingWorkList },
  "failed-work": { label: "Failed work", Content: FailedWorkList },
};

export function ActivityPage({ tab }: { tab: keyof typeof TABS }) {
  const { label, Content } = TABS[tab];
  useTitle(label);
  return (
    <>
      <header className="page-head">
        <h1>Activity</h1>
        <Tabs
          label="Activity"
          tabs={Object.entries(TABS).map(([path, one]) => ({
            label: one.label,
            href: `/${path}`,
            current: path === tab,
          }))}
        />
      </header>
      <ScrollArea>
        <Content />
      </ScrollArea>
    </>
  );
}
