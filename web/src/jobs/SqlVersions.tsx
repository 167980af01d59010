import { Link } from "wouter";
import type { JobInFull } from "../api/types";
import { runUrl, setQuery, useQueryString } from "../shell/urls";
import { Code } from "../ui/Code";
import { Empty } from "../ui/Empty";
import { formatTimestamp } from "../ui/format";
import { Section } from "../ui/Page";
import { SideBySide } from "../ui/SideBySide";

type Version = JobInFull["sql_versions"][number];

/** Chooses the latest change: to the newest version, or back from it if the job has returned to an older one. */
function latestChange(versions: Version[]): [before: Version, after: Version] | undefined {
  const [newest, previous] = versions;
  if (!newest || !previous) return undefined;
  const current = versions.find((version) => version.current);
  if (!current || current === newest) return [previous, newest];
  return newest.failed ? [current, newest] : [newest, current];
}

function VersionSelect({ side, chosen, versions }: { side: "before" | "after"; chosen: Version; versions: Version[] }) {
  const label = side === "before" ? "Before" : "After";
  return (
    <div className="row">
      <label>
        {label}{" "}
        <select aria-label={label} value={chosen.run} onChange={(event) => setQuery({ [side]: event.target.value })}>
          {versions.map(({ run, since, current }) => (
            <option key={run} value={run}>
              {formatTimestamp(since)}
              {current && " (current)"}
            </option>
          ))}
        </select>
      </label>
      <Link href={runUrl(chosen.run)}>Its first run</Link>
      {chosen.failed && <span className="badge bad">that run failed</span>}
    </div>
  );
}

/** Shows a job's current SQL, and compares any two of its versions. A version is named by the id of its first run. */
export function SqlVersions({ job }: { job: JobInFull }) {
  const query = useQueryString();
  const versions = job.sql_versions;
  const change = latestChange(versions);
  const [before, after] = [query.before, query.after].map(
    (run, side) => versions.find((version) => version.run === run) ?? change?.[side],
  );
  const isUnknown = [query.before, query.after].some((run) => run && !versions.some((version) => version.run === run));
  const sql = job.sql ?? versions[0]?.sql;
  if (!sql) return <Empty title="This job has reported no SQL" />;
  return (
    <>
      {before && after && (
        <Section title="Changes" aside={<span className="muted">Each version is dated by its first run</span>}>
          {isUnknown && <p className="note warn">The link names a version that is not listed, so another is shown.</p>}
          {before === after && <p className="note">Both sides show the same version.</p>}
          <SideBySide
            before={before.sql}
            after={after.sql}
            headings={[
              <VersionSelect key="before" side="before" chosen={before} versions={versions} />,
              <VersionSelect key="after" side="after" chosen={after} versions={versions} />,
            ]}
            unfold={query.lines === "all" ? undefined : () => setQuery({ lines: "all" })}
          />
        </Section>
      )}
      <Section
        title={job.sql ? "Current SQL" : "The last SQL that it reported"}
        aside={versions.length === 1 && versions[0]?.current && <span className="muted">It has no other version</span>}
      >
        <Code sql text={sql} />
      </Section>
    </>
  );
}
