import { Pencil } from "lucide-react";
import { Link } from "wouter";
import { write } from "../api/client";
import type { Datastore } from "../api/types";
import { Mappings } from "../names/Mappings";
import { Restricted } from "../shell/Restricted";
import { buildUrl, datastoreUrl, navigate } from "../shell/urls";
import { DescriptionList } from "../ui/DescriptionList";
import { ConfirmButton, DialogButton } from "../ui/DialogButton";
import { count, number } from "../ui/format";
import { Section } from "../ui/Page";
import { Time } from "../ui/Time";
import { ComputedContainers } from "./ComputedContainers";
import { DatastoreDialog } from "./DatastoreDialog";
import { HistoryRules } from "./HistoryRules";
import { SyncReport } from "./Sync";

function Actions({ datastore }: { datastore: Datastore }) {
  const { name, containers, mappings } = datastore;
  return (
    <div className="row">
      <DialogButton
        aria-label={`Edit ${name}`}
        dialog={(close) => <DatastoreDialog datastore={datastore} onClose={close} />}
      >
        <Pencil /> Edit
      </DialogButton>
      <ConfirmButton
        action="Remove"
        subject={`the datastore ${name}`}
        act={() => write("delete", "/datastores/{name}", { name })}
        onDone={() => navigate("/datastores", { replace: true })}
      >
        <p>
          This removes its settings{mappings.length > 0 && ` and ${count(mappings.length, "mapping")}`}, and retires its
          inventory, its views' definitions and its computed containers. It has {count(containers, "container")}. Those
          that other lineage names become external references, and the rest leave the graph.
        </p>
        <p className="muted">Its query history and all events are kept. Nothing changes in the system itself.</p>
      </ConfirmButton>
    </div>
  );
}

function About({ datastore }: { datastore: Datastore }) {
  const { name } = datastore;
  const actions = (
    <Restricted needs="administer" to="edit or remove it">
      <Actions datastore={datastore} />
    </Restricted>
  );
  return (
    <Section title="About" aside={actions}>
      <div className="box padded">
        <DescriptionList
          of={{
            Namespaces: <span className="reason">{datastore.namespaces.join("\n")}</span>,
            Database: datastore.database,
            Schema: datastore.schema,
            Path: datastore.path,
            Kind: datastore.kind,
            Shards: datastore.shards.join(", "),
            Landing: datastore.landing.join(", "),
            Containers: <Link href={datastoreUrl(name, "containers")}>{number(datastore.containers)}</Link>,
            Coverage: <Link href={buildUrl(["coverage"], { datastore: name })}>Its coverage</Link>,
            Inventory: <Time at={datastore.inventoried_at} exact />,
            Registered: <Time at={datastore.created_at} exact />,
          }}
        />
      </div>
    </Section>
  );
}

export function DatastoreDetails({ datastore }: { datastore: Datastore }) {
  return (
    <>
      <div className="columns">
        <About datastore={datastore} />
        <SyncReport report={datastore.last_sync} />
      </div>
      <Mappings datastores={[datastore]} />
      <HistoryRules datastore={datastore} />
      <ComputedContainers datastore={datastore} />
    </>
  );
}
