import { read, write } from "../api/client";
import type { Datastore } from "../api/types";

/** Changes one of a datastore's lists. A request replaces the whole list, so this starts from the latest one. */
export async function changeList<Key extends "mappings" | "namespaces">(
  name: string,
  key: Key,
  change: (list: Datastore[Key]) => Datastore[Key],
) {
  const latest = await read("/datastores/{name}", { name });
  return write("patch", "/datastores/{name}", { name }, { [key]: change(latest[key]) });
}
