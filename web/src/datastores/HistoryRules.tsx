import { Pencil } from "lucide-react";
import { write } from "../api/client";
import { usePages } from "../api/queries";
import type { Datastore } from "../api/types";
import { Restricted } from "../shell/Restricted";
import { Code } from "../ui/Code";
import { DescriptionList } from "../ui/DescriptionList";
import { Dialog } from "../ui/Dialog";
import { DialogButton } from "../ui/DialogButton";
import { CheckField, TextArea } from "../ui/fields";
import { count } from "../ui/format";
import { LoadedList } from "../ui/Loaded";
import { lines } from "../ui/lines";
import { Section } from "../ui/Page";
import { Time } from "../ui/Time";
import { useForm } from "../ui/useForm";

const FILTERS = { users: "Users", schemas: "Schemas", tables: "Tables", readers: "Readers" };
const NAMES = Object.keys(FILTERS) as (keyof typeof FILTERS)[];
const SIDES = ["include", "exclude"] as const;
type Patterns = Record<`${keyof typeof FILTERS}.${(typeof SIDES)[number]}`, string>;

function RulesDialog({ datastore: { name, history }, onClose }: { datastore: Datastore; onClose: () => void }) {
  const patterns = NAMES.flatMap((filter) =>
    SIDES.map((side) => [`${filter}.${side}`, history[filter][side].join("\n")]),
  );
  const form = useForm({
    initial: { audit: history.audit, ...(Object.fromEntries(patterns) as Patterns) },
    submit(values) {
      const filters = NAMES.map((filter) => [
        filter,
        { include: lines(values[`${filter}.include`]), exclude: lines(values[`${filter}.exclude`]) },
      ]);
      return write(
        "patch",
        "/datastores/{name}",
        { name },
        { history: { audit: values.audit, ...Object.fromEntries(filters) } },
      );
    },
    onDone: onClose,
  });
  return (
    <Dialog title={`Which query history of ${name} counts?`} action="Save" form={form} onClose={onClose}>
      <p className="muted">
        Write one pattern a line, such as <code>etl_*</code>. The rules apply to past history too. Readers are the users
        whose plain reads are counted. Rules in <code>headwater.toml</code> replace these at the next sync.
      </p>
      {NAMES.map((filter) => (
        <div key={filter} className="pair">
          {SIDES.map((side) => (
            <TextArea
              key={side}
              label={`${FILTERS[filter]} to ${side}`}
              rows={2}
              placeholder={side === "include" ? "All" : "None"}
              {...form.field(`${filter}.${side}`)}
            />
          ))}
        </div>
      ))}
      <CheckField
        label="Audit only: add no connections, and list those that other sources miss"
        {...form.field("audit")}
      />
    </Dialog>
  );
}

function Unreported({ name }: { name: string }) {
  const keyOf = ({ upstream, downstream }: { upstream: object; downstream: object }) =>
    JSON.stringify([upstream, downstream]);
  const pages = usePages("/datastores/{name}/unreported", { name, limit: 20 }, { keyOf });
  return (
    <Section title="Writes that no pipeline reported">
      <LoadedList pages={pages} empty={<p className="muted">Another source reports everything in its history.</p>}>
        {(connections) => (
          <ul className="box list">
            {connections.map((connection) => (
              <li key={keyOf(connection)}>
                <div className="row">
                  <strong>
                    {connection.upstream.name} → {connection.downstream.name}
                  </strong>
                  <span className="push muted">
                    {count(connection.count, "time")}, last <Time at={connection.last_seen} />
                  </span>
                </div>
                <Code text={connection.statement.sql} sql />
              </li>
            ))}
          </ul>
        )}
      </LoadedList>
    </Section>
  );
}

function describe({ include, exclude }: Datastore["history"]["users"]): string {
  const kept = include.length ? `Only ${include.join(", ")}` : "All";
  return exclude.length ? `${kept}, except ${exclude.join(", ")}` : kept;
}

/** Shows which statements of a datastore's query history count, and in audit mode what they alone reveal. */
export function HistoryRules({ datastore }: { datastore: Datastore }) {
  const { history } = datastore;
  const edit = (
    <Restricted needs="administer" to="change these rules">
      <DialogButton dialog={(close) => <RulesDialog datastore={datastore} onClose={close} />}>
        <Pencil /> Edit rules
      </DialogButton>
    </Restricted>
  );
  return (
    <>
      <Section title="Query history" aside={edit}>
        <div className="box padded">
          <DescriptionList
            of={{
              Mode: history.audit ? "It is only compared with the other sources" : "It adds connections",
              ...Object.fromEntries(NAMES.map((filter) => [FILTERS[filter], describe(history[filter])])),
            }}
          />
        </div>
      </Section>
      {history.audit && <Unreported name={datastore.name} />}
    </>
  );
}
