// Joins a graph with its version at another date, so that what is in only one of them is drawn too.
import type { Connection, FieldConnection, Graph } from "../api/types";
import { fieldPairKey } from "../lineage/model";

export interface MergedGraph extends Graph {
  /** The graphs that were joined, with the drawing's own date first. It is absent if no dates are compared. */
  versions?: Graph[];
}

function union<T>(own: T[], other: T[], keyOf: (item: T) => string): T[] {
  const known = new Set(own.map(keyOf));
  return [...own, ...other.filter((item) => !known.has(keyOf(item)))];
}

/** A card shows the formulas of the drawing's own date, so those of the other date are left out. */
const withoutFormulas = (fields: FieldConnection[]) => fields.map((field) => ({ ...field, expression: null }));

function mergeConnections(own: Connection | undefined, other: Connection): Connection {
  return {
    ...(own ?? other),
    fields: union(own?.fields ?? [], withoutFormulas(other.fields), fieldPairKey),
    row_fields: union(own?.row_fields ?? [], withoutFormulas(other.row_fields), fieldPairKey),
  };
}

export function mergeGraphs(own: Graph, other: Graph): MergedGraph {
  const connections = new Map(own.connections.map((connection) => [connection.id, connection]));
  for (const one of other.connections) connections.set(one.id, mergeConnections(connections.get(one.id), one));
  return {
    assets: union(own.assets, other.assets, (asset) => asset.id),
    connections: [...connections.values()],
    truncated: own.truncated || other.truncated,
    versions: [own, other],
  };
}
