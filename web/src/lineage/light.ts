// What is lit on a drawing, while the rest is dimmed.
import type { FieldConnection, Graph } from "../api/types";
import { reach } from "../canvas/reach";
import { type Drawn, fold } from "./model";

export interface LitField {
  name: string;
  /** How it is computed from the step before. */
  expression: string | null;
}

export interface Light {
  /** The lit cards, each with its lit fields by their lower case. */
  cards: Map<string, Map<string, LitField>>;
  wires: Map<string, FieldConnection[]>;
}

export function fieldLight(path: Graph, card: string, field: string): Light {
  const cards: Light["cards"] = new Map(path.assets.map((asset) => [asset.id, new Map()]));
  function light(asset: string, name: string, expression: string | null = null) {
    const fields = cards.get(asset);
    fields?.set(fold(name), { name, expression: fields.get(fold(name))?.expression ?? expression });
  }
  light(card, field);
  for (const connection of path.connections) {
    for (const step of connection.fields) {
      light(connection.upstream, step.upstream);
      if (step.downstream) light(connection.downstream, step.downstream, step.expression);
    }
  }
  return { cards, wires: new Map(path.connections.map((connection) => [connection.id, connection.fields])) };
}

export function downstreamLight(drawn: Drawn, card: string): Light {
  const reached = reach(drawn.connections.values(), [card], "downstream");
  const crossed = [...drawn.connections.values()].filter((connection) => reached.has(connection.upstream));
  return {
    cards: new Map([...reached.keys()].map((id) => [id, new Map()])),
    wires: new Map(crossed.map((connection) => [connection.id, []])),
  };
}
