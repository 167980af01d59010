import { type KeyboardEvent, type ReactNode, useState } from "react";
import { Link } from "wouter";
import type { Run } from "../api/types";
import { runUrl, useQueryString } from "../shell/urls";
import { classes, count, formatSeconds, formatTimestamp, number } from "../ui/format";
import { Section } from "../ui/Page";
import { Select } from "../ui/Select";
import { Time } from "../ui/Time";
import { STATES } from "./RunState";
import { beganAt } from "./runs";

const MAX_BARS = 100;
const MEASURES = {
  duration: { of: (run: Run) => run.duration_seconds, format: formatSeconds, missing: "no duration" },
  rows: { of: (run: Run) => run.rows, format: number, missing: "no count of rows" },
};

export function describeRun(run: Run): string {
  const began = beganAt(run);
  return [
    STATES[run.state].word,
    began && `${run.started_at ? "started" : "ended"} ${formatTimestamp(began)}`,
    run.duration_seconds !== null && `took ${formatSeconds(run.duration_seconds)}`,
    run.rows !== null && count(run.rows, "row"),
  ]
    .filter(Boolean)
    .join(", ");
}

/** Moves the focus between the bars, so that the chart is one stop for the Tab key. */
function moveFocus(event: KeyboardEvent<HTMLElement>) {
  const bars = [...event.currentTarget.querySelectorAll("a")];
  const at = bars.indexOf(event.target as HTMLAnchorElement);
  const next = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: bars.length - 1 }[event.key];
  if (next === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  bars[next]?.focus();
}

/** Draws one bar for each of a job's runs, which are given newest first. A bar's height is measured from zero. */
export function RunChart({ runs, aside }: { runs: Run[]; aside?: ReactNode }) {
  const { chart } = useQueryString();
  const [pointedAt, setPointedAt] = useState<string>();
  const measure = chart === "rows" ? MEASURES.rows : MEASURES.duration;
  const shown = runs.slice(0, MAX_BARS).reverse();
  const [oldest, newest] = [shown[0], shown.at(-1)];
  if (!oldest || !newest) return null;
  const active = shown.find((run) => run.id === pointedAt) ?? newest;
  const highest = Math.max(0, ...shown.map((run) => measure.of(run) ?? 0));
  const states = Object.entries(STATES).filter(([state]) => shown.some((run) => run.state === state));
  return (
    <Section
      title="Runs over time"
      aside={
        <div className="row">
          {aside}
          {(chart || runs.some((run) => run.rows !== null)) && (
            <Select label="Height of the bars" name="chart" any="Duration" options={[["rows", "Rows written"]]} />
          )}
        </div>
      }
    >
      <div className="box padded stack">
        <div className="run-chart">
          <div className="scale" aria-hidden="true">
            <span>{highest > 0 && measure.format(highest)}</span>
            <span>0</span>
          </div>
          <ol onKeyDown={moveFocus}>
            {shown.map((run) => {
              const value = measure.of(run);
              return (
                <li key={run.id}>
                  <Link
                    href={runUrl(run.id)}
                    className={classes(run === active && "active")}
                    aria-label={describeRun(run)}
                    tabIndex={run === active ? 0 : -1}
                    onFocus={() => setPointedAt(run.id)}
                    onPointerEnter={() => setPointedAt(run.id)}
                  >
                    <span
                      className={classes("run-mark", STATES[run.state].tone, value === null && "unknown")}
                      style={value === null ? undefined : { height: `${(100 * value) / (highest || 1)}%` }}
                    />
                  </Link>
                </li>
              );
            })}
          </ol>
          <div className="axis">
            <Time at={beganAt(oldest)} exact />
            {oldest !== newest && <Time at={beganAt(newest)} exact />}
          </div>
        </div>
        <p className="readout">{describeRun(active)}</p>
        <div className="row muted small">
          <span>One bar for each run{runs.length > shown.length && ` of the latest ${shown.length}`}, in order.</span>
          {states.map(([state, { word, tone }]) => (
            <span key={state} className="chart-key">
              <span className={`run-mark ${tone}`} /> {word}
            </span>
          ))}
          {shown.some((run) => measure.of(run) === null) && (
            <span className="chart-key">
              <span className="run-mark unknown" /> It reported {measure.missing}
            </span>
          )}
        </div>
      </div>
    </Section>
  );
}
