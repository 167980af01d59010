import { useState } from "react";
import { Link } from "wouter";
import { usePages } from "../api/queries";
import type { StoredEvent } from "../api/types";
import { NamedJobLink } from "../jobs/JobLink";
import { choiceParam, useParam } from "../shell/params";
import { runUrl } from "../shell/urls";
import { useAsOf } from "../ui/AsOf";
import { Code } from "../ui/Code";
import { count } from "../ui/format";
import { LoadedList } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { Select } from "../ui/Select";
import { Time } from "../ui/Time";
import { Refusals } from "./Refusals";
import { SetupInstructions } from "./SetupInstructions";

const ORDER = choiceParam("order", ["arrival", "time"]);

/** Reads a string at a path in an event. Producers can send any JSON, so no structure is assumed. */
function textAt(value: unknown, ...path: string[]): string | undefined {
  const found = path.reduce((holder, key) => (holder as Record<string, unknown> | undefined)?.[key], value);
  return typeof found === "string" ? found : undefined;
}
const lengthOf = (value: unknown) => (Array.isArray(value) ? value.length : 0);

function EventItem({ stored: { event, time, run, key, arrived_at } }: { stored: StoredEvent }) {
  const [open, setOpen] = useState(false);
  const sent = event as Record<string, unknown>;
  const job = textAt(sent, "job", "name");
  const type = textAt(sent, "eventType") ?? (job ? "job" : "dataset");
  return (
    <li>
      <details onToggle={(toggled) => setOpen(toggled.currentTarget.open)}>
        <summary className="event">
          <span className={`badge ${type === "FAIL" ? "bad" : type === "COMPLETE" ? "good" : ""}`}>{type}</span>
          <span>{job ?? textAt(sent, "dataset", "name")}</span>
          <span className="muted">
            {count(lengthOf(sent.inputs), "input")}, {count(lengthOf(sent.outputs), "output")}
            {key && `, sent with ${key}`}
          </span>
          <Time at={time} exact />
        </summary>
        {open && (
          <div className="stack">
            <div className="row">
              {run && <Link href={runUrl(run)}>Open its run</Link>}
              {job && <NamedJobLink name={job} namespace={textAt(sent, "job", "namespace")} label="Open its job" />}
              {arrived_at && (
                <span className="muted push">
                  Arrived <Time at={arrived_at} exact />
                </span>
              )}
            </div>
            <Code text={JSON.stringify(event, null, 2)} />
          </div>
        )}
      </details>
    </li>
  );
}

const identityOf = ({ time, run, event }: StoredEvent) =>
  [time, run ?? textAt(event, "job", "name") ?? textAt(event, "dataset", "name"), textAt(event, "eventType")].join(" ");

/** Lists the refused events with their reasons, and then the stored events. Those of one run are in order of time. */
export function EventList({ run }: { run?: string }) {
  const asOf = useAsOf();
  const [chosenOrder] = useParam(ORDER);
  const order = run ? "time" : chosenOrder;
  const pages = usePages(
    "/events",
    { run, order, limit: 50 },
    { keyOf: identityOf, keepPrevious: true, holdRows: !run },
  );
  const hadHappened = ({ time }: StoredEvent) => !(run && asOf) || Date.parse(time) <= Date.parse(asOf);
  const seen = new Map<string, number>();
  // React keys must not change when newer events arrive, or an event that the user has expanded would collapse.
  function keyOf(stored: StoredEvent) {
    const key = identityOf(stored);
    return `${key} ${seen.set(key, (seen.get(key) ?? 0) + 1).get(key)}`;
  }
  return (
    <>
      {!run && <Refusals />}
      <LoadedList pages={pages} empty={run ? null : <SetupInstructions title="No event has been stored yet" />}>
        {(events) => (
          <Section
            title={run ? "Events" : "Stored"}
            aside={
              !run && (
                <Select label="Order" name="order" any="Latest to arrive" options={[["time", "Latest event time"]]} />
              )
            }
          >
            <ul className="box list dense">
              {events.filter(hadHappened).map((stored) => (
                <EventItem key={keyOf(stored)} stored={stored} />
              ))}
            </ul>
          </Section>
        )}
      </LoadedList>
    </>
  );
}
