import { Link } from "wouter";
import { usePages } from "../api/queries";
import type { Run } from "../api/types";
import { hasWords } from "../assets/matches";
import { jobOf } from "../jobs/JobLink";
import { nameWithin } from "../jobs/names";
import { jobUrl, runUrl, useQueryString } from "../shell/urls";
import { useAsOf } from "../ui/AsOf";
import { classes, count, formatSeconds, formatTimestamp, number } from "../ui/format";
import { LoadedList } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { Select } from "../ui/Select";
import { ShowMoreList } from "../ui/ShowMoreList";
import { TextFilter } from "../ui/TextFilter";
import { describeRun } from "./RunChart";
import { STATES, StateSelect } from "./RunState";
import { beganAt, type Span, timelineOf } from "./runs";

const startOf = (run: Run) => Date.parse(beganAt(run) ?? "") || Number.MAX_SAFE_INTEGER;

function Row({ run, name, span }: { run: Run; name: string; span: Span | undefined }) {
  const { word, tone, Icon } = STATES[run.state];
  const description = describeRun(run);
  return (
    <li>
      <span className="timeline-name">
        <span className={`run-dot ${tone}`}>
          <Icon role="img" aria-label={word} />
        </span>
        <Link href={jobUrl(jobOf(run).id)} title={run.job.name}>
          {name}
        </Link>
      </span>
      <Link className="track" href={runUrl(run.id)} aria-label={`Run of ${name}: ${description}`} title={description}>
        {span && (
          <span
            className={classes("run-mark", tone, !run.started_at && "unknown", !run.ended_at && "open")}
            style={{ left: `${100 * span.left}%`, width: run.started_at ? `${100 * span.width}%` : undefined }}
          />
        )}
      </Link>
      <span className="timeline-figure">{formatSeconds(run.duration_seconds)}</span>
    </li>
  );
}

function Timeline({ parent, runs, isPartial }: { parent: Run; runs: Run[]; isPartial: boolean }) {
  const { q = "", state, order } = useQueryString();
  // The axis covers the parent and all its children, so that a filter moves no bar.
  const { start, length, spanOf } = timelineOf([parent, ...runs]);
  const matching = runs
    .filter((run) => hasWords(run.job.name, q) && (!state || run.state === state))
    .sort((a, b) => startOf(a) - startOf(b) || a.job.name.localeCompare(b.job.name));
  if (order === "longest") matching.sort((a, b) => (b.duration_seconds ?? -1) - (a.duration_seconds ?? -1));
  const total = count(runs.length, "run");
  return (
    <Section
      title="Runs within it"
      aside={<span className="muted">{q || state ? `${number(matching.length)} of ${total}` : total}</span>}
    >
      <div className="row">
        <TextFilter label="Filter by name" />
        <StateSelect />
        <Select label="Order" name="order" any="By start" options={[["longest", "Longest first"]]} />
      </div>
      {isPartial && <p className="note warn">Only the latest {total} are loaded, and the filters apply to those.</p>}
      {!matching.length && <p className="muted">None of them matches the filter.</p>}
      {matching.length > 0 && (
        <ShowMoreList items={matching} size={50}>
          {(shown) => (
            <div className="box timeline">
              {length > 0 && (
                <div className="axis">
                  <span>{formatTimestamp(new Date(start).toISOString())}</span>
                  <span>+{formatSeconds(length / 1000)}</span>
                </div>
              )}
              <ol>
                {shown.map((run) => (
                  <Row key={run.id} run={run} name={nameWithin(parent.job.name, run.job.name)} span={spanOf(run)} />
                ))}
              </ol>
            </div>
          )}
        </ShowMoreList>
      )}
    </Section>
  );
}

/** Shows the runs directly below a run, such as the tasks of a DAG run. Each try and each mapped instance has a row. */
export function RunTimeline({ run }: { run: Run }) {
  const pages = usePages(
    "/runs",
    { parent: run.id, limit: 1000, as_of: useAsOf() },
    { keepPrevious: true, holdRows: false },
  );
  return (
    <LoadedList pages={pages} empty={null}>
      {(runs) => <Timeline parent={run} runs={runs} isPartial={Boolean(pages.more)} />}
    </LoadedList>
  );
}
