import type { Asset, Datastore } from "../api/types";
import { nameParts } from "../assets/names";
import { lines } from "../ui/lines";

export function scopeOf({ namespaces, database, schema, path }: Datastore): string {
  const within = path ?? [database, schema].filter(Boolean).join(".");
  return [namespaces.join(", "), within].filter(Boolean).join(" · ");
}

/** Suggests a datastore name for a namespace: the first label of its host, or else its platform. */
export function suggestedName(namespace: string): string {
  const [platform = "", host = ""] = namespace.split("://");
  const label = host.split(/[.:/]/)[0] ?? "";
  return /^(\d*|localhost)$/.test(label) ? platform : label;
}

/** Splits typed namespaces at line breaks, and at a comma before a scheme. Other commas stay, as between brokers. */
export const splitNamespaces = (text: string) => lines(text.replace(/,\s*(?=[\w+:-]+:\/\/)/g, "\n"));

/** Returns the database of a table, which is the first of the parts of its name. */
export function databaseOf({ name, type }: Pick<Asset, "name" | "type">): string | undefined {
  const { qualifier } = nameParts({ name, type });
  return qualifier.endsWith(".") ? /^("[^"]*"|`[^`]*`|[^.]*)\./.exec(qualifier)?.[1] : undefined;
}
