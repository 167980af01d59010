import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { write } from "../api/client";
import { useRead } from "../api/queries";
import { Restricted } from "../shell/Restricted";
import { ConfirmButton, DialogButton } from "../ui/DialogButton";
import { count } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { Time } from "../ui/Time";
import { amountsOf, EraseDialog } from "./EraseDialog";
import { PruneDialog } from "./PruneDialog";

function Task({ title, to, button, children }: { title: string; to: string; button: ReactNode; children: ReactNode }) {
  return (
    <Section title={title}>
      <div className="box padded stack prose">
        {children}
        <div className="row">
          <Restricted needs="administer" to={to}>
            {button}
          </Restricted>
        </div>
      </div>
    </Section>
  );
}

/** Offers what acts on the stored input as a whole: to prune it, erase some of it, or derive the graph from it again. */
export function RetentionTab() {
  const [erased, setErased] = useState<string>();
  const prune = <DialogButton dialog={(close) => <PruneDialog onClose={close} />}>Prune old repeats</DialogButton>;
  const erase = (
    <DialogButton
      dialog={(close) => <EraseDialog onErased={(result) => setErased(amountsOf(result).join(", "))} onClose={close} />}
    >
      Erase input
    </DialogButton>
  );
  const rebuild = (
    <ConfirmButton action="Rebuild" subject="the graph" danger={false} act={() => write("post", "/rebuild", {})}>
      <p>
        Nothing is removed. The graph stays whole meanwhile, and keeps its ids and people's edits. New input may wait
        longer until the rebuild has finished.
      </p>
    </ConfirmButton>
  );
  return (
    <Loaded query={useRead("/status", {})}>
      {({ pruned_before, pending, failed_work }) => (
        <div className="columns">
          <Task title="How long input is kept" to="prune" button={prune}>
            {pruned_before ? (
              <p>
                Repeats from before <Time at={pruned_before} exact /> are pruned, and input dated before then is
                refused.
              </p>
            ) : (
              <p>Nothing has been pruned, so every event and statement is kept.</p>
            )}
            <p className="muted">
              To prune every day, start the server with <code>--retention-days</code>.
            </p>
          </Task>
          <Task title="Erase" to="erase input" button={erase}>
            <p>
              Delete for good what came from a namespace, a job, a publisher or a key. To hide something in a way that
              you can undo, <Link href="/exclusions">exclude it</Link> instead.
            </p>
            {erased && (
              <p className="note good" role="status">
                Erased {erased}.
              </p>
            )}
          </Task>
          <Task title="The graph" to="rebuild the graph" button={rebuild}>
            <p>
              {pending ? (
                <Link href="/pending-work">The server has {count(pending, "piece")} of work to do.</Link>
              ) : (
                "No work is pending."
              )}{" "}
              {failed_work > 0 && (
                <Link href="/failed-work">{count(failed_work, "piece")} of input could not be applied.</Link>
              )}
            </p>
            <p className="muted">A rebuild derives the graph again from the stored input.</p>
          </Task>
        </div>
      )}
    </Loaded>
  );
}
