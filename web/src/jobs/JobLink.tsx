import { Workflow } from "lucide-react";
import { Link } from "wouter";
import type { JobName, Run, Source } from "../api/types";
import { buildUrl, jobUrl } from "../shell/urls";
import { jobNameParts } from "./names";

export const jobOf = (run: Run): JobName => ({ id: run.job_id, ...run.job });

export const JobIcon = () => <Workflow className="type-icon" />;

export function JobLink({ job }: { job: JobName }) {
  return (
    <Link href={jobUrl(job.id)} title={`${job.name} in ${job.namespace}`}>
      {job.name}
    </Link>
  );
}

/** A link to a job that fits on an edge of a diagram. The start of a long name gives way first. */
export function JobPill({ job }: { job: JobName }) {
  const { qualifier, leaf } = jobNameParts(job.name);
  return (
    <Link href={jobUrl(job.id)} className="job-pill" aria-label={job.name} title={`${job.name} in ${job.namespace}`}>
      <JobIcon />
      <span className="muted">{qualifier}</span>
      <span>{leaf}</span>
    </Link>
  );
}

/** Links to a job whose id is not at hand. The list of jobs opens its page, unless several jobs have the name. */
export function NamedJobLink({ name, namespace, label }: { name: string; namespace?: string; label?: string }) {
  return <Link href={buildUrl(["jobs"], { name, namespace })}>{label ?? name}</Link>;
}

/** The name of a source of evidence, which is a link if the source is a job. */
export function SourceName({ source: { type, name } }: { source: Source }) {
  return type === "openlineage" || type === "scan" || type === "job" ? <NamedJobLink name={name} /> : name;
}
