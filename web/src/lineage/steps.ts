// A field's path as a list, in the order in which data flows.
import type { Connection, FieldConnection, Graph } from "../api/types";
import { grouped } from "../ui/grouped";

export interface Step {
  asset: string;
  /** Null where the table is affected as a whole. */
  field: string | null;
  expression: string | null;
  /** `via` is missing where a connection has no field lineage. */
  inputs: { connection: Connection; via?: FieldConnection }[];
}

/** Each asset after all that feed it, as far as cycles allow. */
export function inFlowOrder({ assets, connections }: Graph): string[] {
  const leaving = grouped(connections, (connection) => connection.upstream);
  const waiting = new Map(assets.map((asset) => [asset.id, 0]));
  for (const { downstream } of connections) waiting.set(downstream, (waiting.get(downstream) ?? 0) + 1);
  const order = new Set([...waiting].filter(([, feeders]) => !feeders).map(([id]) => id));
  for (const id of order) {
    for (const { downstream } of leaving.get(id) ?? []) {
      waiting.set(downstream, (waiting.get(downstream) ?? 0) - 1);
      if (!waiting.get(downstream)) order.add(downstream);
    }
  }
  return [...new Set([...order, ...waiting.keys()])];
}

// An expression may end with a comment on the steps by which its own input reached it.
const STEPS = / \/\* [^*=]+ = /;

/** Each formula once, with the steps of all the inputs that share it. */
export function formulas(expressions: string[]): string {
  const shared = grouped([...new Set(expressions)], (one) => one.split(STEPS, 1)[0] ?? one);
  return [...shared]
    .map(([formula, own]) => {
      const comments = own.map((one) => one.slice(formula.length)).filter(Boolean);
      return formula + comments.join("\n");
    })
    .join("\n");
}

/** The steps that compute one asset's fields from these connections into it. */
export function stepsInto(asset: string, arriving: Connection[]): Step[] {
  const inputs = arriving.flatMap((connection): Step["inputs"] =>
    connection.fields.length ? connection.fields.map((via) => ({ connection, via })) : [{ connection }],
  );
  return [...grouped(inputs, ({ via }) => via?.downstream ?? null)].map(([field, own]) => ({
    asset,
    field,
    expression: formulas(own.flatMap(({ via }) => via?.expression ?? [])) || null,
    inputs: own,
  }));
}

export function stepsOf(path: Graph): Step[] {
  const arriving = grouped(path.connections, (connection) => connection.downstream);
  return inFlowOrder(path).flatMap((asset) => stepsInto(asset, arriving.get(asset) ?? []));
}
