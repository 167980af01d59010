import { RunList } from "../activity/RunList";
import { RunLink } from "../activity/RunState";
import { useRead } from "../api/queries";
import type { JobInFull } from "../api/types";
import { jobUrl } from "../shell/urls";
import { AsOf, useAsOf } from "../ui/AsOf";
import { Loaded } from "../ui/Loaded";
import { ScrollArea, useTitle } from "../ui/Page";
import { Tabs } from "../ui/Tabs";
import { ChildJobs } from "./ChildJobs";
import { JobGraph } from "./JobGraph";
import { JobIcon } from "./JobLink";
import { JobOverview } from "./JobOverview";
import { childrenTitle, kindOf } from "./names";
import { SqlVersions } from "./SqlVersions";

function Content({ job, tab }: { job: JobInFull; tab: string }) {
  if (tab === "graph") return <JobGraph job={job} />;
  return (
    <ScrollArea key={tab}>
      {tab === "runs" && <RunList jobId={job.id} />}
      {tab === "tasks" && <ChildJobs job={job} />}
      {tab === "sql" && <SqlVersions job={job} />}
      {tab === "" && <JobOverview job={job} />}
    </ScrollArea>
  );
}

export function JobPage({ id, tab }: { id: string; tab: string }) {
  const query = useRead("/jobs/{id}", { id, as_of: useAsOf() }, { keepPrevious: true });
  const job = query.data;
  useTitle(job?.name ?? "Job");
  const tabs = [
    { path: "", label: "Overview" },
    { path: "graph", label: "Graph" },
    { path: "runs", label: "Runs" },
    {
      path: "tasks",
      label: childrenTitle(job?.children ?? []),
      count: job?.children.length,
      isEmpty: !job?.children.length,
    },
    { path: "sql", label: "SQL", isEmpty: !job?.sql && !job?.sql_versions.length },
  ];
  const current = tabs.some(({ path }) => path === tab) ? tab : "";
  return (
    <>
      <header className="page-head">
        <div className="row">
          <h1>
            <span className="asset-name">
              <JobIcon /> {job?.name ?? "Job"}
            </span>
          </h1>
          {job && (
            <span className="muted">
              {kindOf(job)} in {job.namespace}
              {job.owners.length > 0 && `, owned by ${job.owners.join(", ")}`}
            </span>
          )}
          {job?.last_run && <RunLink run={job.last_run} />}
          <span className="push" />
          <AsOf />
        </div>
        <Tabs
          label="Views of this job"
          tabs={tabs
            .filter(({ path, isEmpty }) => !isEmpty || path === current)
            .map(({ path, label, count }) => ({
              label,
              count,
              href: jobUrl(id, {}, path),
              current: path === current,
            }))}
        />
      </header>
      <Loaded query={query}>{(loaded) => <Content job={loaded} tab={current} />}</Loaded>
    </>
  );
}
