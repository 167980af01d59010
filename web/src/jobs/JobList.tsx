import { Redirect } from "wouter";
import { RunLink } from "../activity/RunState";
import { SetupInstructions } from "../activity/SetupInstructions";
import { usePages } from "../api/queries";
import { jobUrl, useQueryString } from "../shell/urls";
import { AsOf, useAsOf } from "../ui/AsOf";
import { useDebounced } from "../ui/debounce";
import { Empty } from "../ui/Empty";
import { FilterChip } from "../ui/FilterChip";
import { LoadedList } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { ShowMoreList } from "../ui/ShowMoreList";
import { Table } from "../ui/Table";
import { TextFilter } from "../ui/TextFilter";
import { JobLink } from "./JobLink";
import { kindOf } from "./names";

/** Lists jobs. If the URL gives a whole `name` that only one job has, it opens that job's page instead. */
export function JobList() {
  const { name, namespace, q: typed } = useQueryString();
  const q = useDebounced(typed?.trim());
  const as_of = useAsOf();
  const pages = usePages("/jobs", { q, name, namespace, as_of }, { keepPrevious: !name });
  const declared = pages.first?.declared ?? [];
  const [only, ...others] = [...(pages.data ?? []), ...declared];
  if (name && !typed && only && !others.length) return <Redirect to={jobUrl(only.id)} replace />;
  const isFiltered = q || name || namespace || as_of;
  const empty = isFiltered ? <Empty title="No job matches" /> : <SetupInstructions title="No job has run yet" />;
  return (
    <>
      <div className="row">
        <TextFilter label="Filter by name" />
        <FilterChip text={name ?? namespace} clears={["name", "namespace"]} />
        <AsOf />
      </div>
      <LoadedList pages={pages} empty={!declared.length && empty}>
        {(jobs) => (
          <Table
            rows={jobs}
            id={(job) => job.id}
            columns={[
              { title: "Job", cell: (job) => <JobLink job={job} /> },
              { title: "Last run", kind: "tight", cell: (job) => <RunLink run={job.last_run} /> },
              { title: "Namespace", cell: (job) => job.namespace },
              { title: "Kind", cell: kindOf },
              { title: "Owners", cell: (job) => job.owners.join(", ") },
            ]}
          />
        )}
      </LoadedList>
      {declared.length > 0 && (
        <Section title="Known, but with no run reported">
          <ShowMoreList items={declared}>
            {(jobs) => (
              <Table
                rows={jobs}
                id={(job) => job.id}
                columns={[
                  { title: "Job", cell: (job) => <JobLink job={job} /> },
                  { title: "Namespace", cell: (job) => job.namespace },
                ]}
              />
            )}
          </ShowMoreList>
        </Section>
      )}
    </>
  );
}
