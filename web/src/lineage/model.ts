// What the three drawings of assets share: an asset's lineage, that between two datastores, and a datastore's groups.
import { createContext, use } from "react";
import type { Asset, Connection, Direction, Graph } from "../api/types";
import type { Reach } from "../canvas/Chevrons";

/** What the reader has chosen: a card, one of its fields, and perhaps a connection besides. */
export interface Focus {
  card?: string;
  field?: string;
  connection?: string;
}

/** One graph of a drawing, in a box of its own if it is one of several groups. */
export interface Part {
  id: string;
  graph: Graph;
  box?: { size: number; own: number; datastore: string };
}

export interface Drawn {
  assets: Map<string, Asset>;
  connections: Map<string, Connection>;
  /** For each asset, the fields that its connections name, by their lower case. */
  named: Map<string, Map<string, string>>;
}

export const fold = (field: string) => field.toLowerCase();

export function indexed(graphs: Graph[]): Drawn {
  const drawn: Drawn = { assets: new Map(), connections: new Map(), named: new Map() };
  for (const graph of graphs) {
    for (const asset of graph.assets) {
      drawn.assets.set(asset.id, asset);
      if (!drawn.named.has(asset.id)) drawn.named.set(asset.id, new Map());
    }
    for (const connection of graph.connections) {
      // A field's path gives only some of a connection's fields, so it never replaces what came before.
      if (!drawn.connections.has(connection.id)) drawn.connections.set(connection.id, connection);
      for (const { upstream, downstream } of connection.fields) {
        drawn.named.get(connection.upstream)?.set(fold(upstream), upstream);
        if (downstream) drawn.named.get(connection.downstream)?.set(fold(downstream), downstream);
      }
    }
  }
  return drawn;
}

export interface Actions {
  focus: (focus: Focus) => void;
  showConnection: (id: string) => void;
  /** Opens a card into some or all of its fields, or closes it. */
  open: (card: string, how: "some" | "all" | undefined) => void;
  reach: (card: string, direction: Direction, reach: Reach) => void;
  openLineage: (card: string) => void;
  showMore: (part: string) => void;
}

export const ActionsContext = createContext<Actions | null>(null);
export const useActions = () => use(ActionsContext) as Actions;
