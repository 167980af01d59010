// The types shared by the three asset diagrams: an asset's lineage, the lineage between two datastores, and a
// datastore's groups.
import { createContext, use } from "react";
import type { Asset, Connection, Direction, FieldConnection, Graph } from "../api/types";
import type { ExpandMode } from "../canvas/ExpandButtons";
import type { Period } from "../comparison/period";

/** The user's selection: a card, optionally one of its fields, and optionally a connection. */
export interface Focus {
  card?: string;
  field?: string;
  connection?: string;
  /** In place of those, the name of a list that a count on the diagram opened. */
  list?: string;
}

/** The cards that list their fields, and whether they list the first ones or all. */
export type OpenCards = ReadonlyMap<string, "some" | "all">;

/** What every request for a part of one diagram has in common. */
export interface GraphOptions {
  as_of?: string;
  period?: Period;
  /** Whether the diagram shows what is downstream of the selection. */
  onward?: boolean;
  jobs?: true;
}

export const EMPTY_GRAPH: Graph = { assets: [], connections: [], truncated: false };

/** One graph in a diagram. It has a `box` around it if it is one of several groups. */
export interface Subgraph {
  id: string;
  graph: Graph;
  box?: { size: number; own: number; datastore: string };
}

export interface VisibleGraph {
  assets: Map<string, Asset>;
  connections: Map<string, Connection>;
  /** For each asset, the names of the fields that appear in its connections, by lower-case name. */
  fieldNames: Map<string, Map<string, string>>;
}

export const fieldKey = (field: string) => field.toLowerCase();

export const fieldPairKey = ({ upstream, downstream }: Pick<FieldConnection, "upstream" | "downstream">) =>
  fieldKey(`${upstream}\n${downstream ?? ""}`);

/** In place of a field's name, this stands for a table's rows, which is what COUNT(*) is made from. */
export const ROWS = "*";

export const allFields = (connection: Connection) => [...connection.fields, ...connection.row_fields];

/** Whether a connection only holds steps between the fields of one table. It has no edge in a diagram. */
export const isWithinTable = (connection: Connection) => connection.upstream === connection.downstream;

export function indexGraphs(graphs: Graph[]): VisibleGraph {
  const visibleGraph: VisibleGraph = { assets: new Map(), connections: new Map(), fieldNames: new Map() };
  for (const graph of graphs) {
    for (const asset of graph.assets) {
      visibleGraph.assets.set(asset.id, asset);
      if (!visibleGraph.fieldNames.has(asset.id)) visibleGraph.fieldNames.set(asset.id, new Map());
    }
    for (const connection of graph.connections) {
      // Keep the first version of a connection. Field paths come later, and have only some of its fields.
      if (!visibleGraph.connections.has(connection.id) && !isWithinTable(connection)) {
        visibleGraph.connections.set(connection.id, connection);
      }
      for (const { upstream, downstream } of connection.fields) {
        visibleGraph.fieldNames.get(connection.upstream)?.set(fieldKey(upstream), upstream);
        if (downstream) visibleGraph.fieldNames.get(connection.downstream)?.set(fieldKey(downstream), downstream);
      }
    }
  }
  return visibleGraph;
}

const IDS_PER_REQUEST = 200;

/** Splits the ids of the drawn assets into lists, with commas between them, that each fit in one request. */
export function idBatches({ assets }: VisibleGraph): string[] {
  const ids = [...assets.keys()];
  return Array.from({ length: Math.ceil(ids.length / IDS_PER_REQUEST) }, (_, index) =>
    ids.slice(index * IDS_PER_REQUEST, (index + 1) * IDS_PER_REQUEST).join(","),
  );
}

export interface Actions {
  focus: (focus: Focus) => void;
  showConnection: (id: string) => void;
  /** Expands a card to show some or all of its fields, or collapses it if `how` is undefined. */
  open: (card: string, how: "some" | "all" | undefined) => void;
  expand: (card: string, direction: Direction, mode: ExpandMode) => void;
  openLineage: (card: string) => void;
  showMore: (subgraph: string) => void;
}

export const ActionsContext = createContext<Actions | null>(null);
export const useActions = () => use(ActionsContext) as Actions;
