import type { Asset } from "../api/types";
import { DatastoreDialog } from "./DatastoreDialog";
import { databaseOf, suggestedName } from "./scope";

export type Reference = Partial<Pick<Asset, "namespace" | "name" | "type">>;

/** Proposes the datastore that would hold an external reference, or a whole namespace. */
export function RegisterDialog({ namespace = "", name = "", type = "", onClose }: Reference & { onClose: () => void }) {
  const database = databaseOf({ name, type });
  const proposal = {
    name: database?.replace(/["`]/g, "") || suggestedName(namespace),
    namespaces: [namespace],
    database,
  };
  return <DatastoreDialog isNew datastore={proposal} onClose={onClose} />;
}
