// Converts a field's lineage path to a list of steps, in the order that data flows.
import type { Connection, FieldConnection, Graph } from "../api/types";
import { flowOrder } from "../canvas/flowOrder";
import { groupBy } from "../ui/groupBy";
import { allFields, isWithinTable } from "./model";

export interface Step {
  asset: string;
  /** Null if the step affects the whole table, and `ROWS` if it only supplies the table's rows. */
  field: string | null;
  expression: string | null;
  /** `via` is undefined if the connection has no field lineage. */
  inputs: { connection: Connection; via?: FieldConnection }[];
}

/** Lists the ids of a graph's assets as data flows. The server gives the asset that the graph is about first. */
export function inFlowOrder({ assets, connections }: Graph): string[] {
  const ids = assets.map((asset) => asset.id);
  return flowOrder(ids, connections, ids[0] ?? "");
}

// An expression may end with a comment that lists the earlier formulas that computed its input.
const STEPS_COMMENT = / \/\* [^*=]+ = /;
const formulaOf = (expression: string) => expression.split(STEPS_COMMENT, 1)[0] ?? expression;

/** Joins expressions, writing each distinct formula once, followed by the comments of all the inputs that share it. */
export function formulas(expressions: string[]): string {
  const shared = groupBy([...new Set(expressions)], formulaOf);
  return [...shared]
    .map(([formula, group]) => {
      const comments = group.map((expression) => expression.slice(formula.length)).filter(Boolean);
      return formula + comments.join("\n");
    })
    .join("\n");
}

/**
 * Returns the steps into an asset's fields, given the connections into the asset. A field that its sources write in
 * different ways has a step for each way. A field comes after the fields of its own table that it is computed from.
 */
export function stepsInto(asset: string, arriving: Connection[]): Step[] {
  const inputs = arriving.flatMap((connection): Step["inputs"] => {
    const fields = allFields(connection);
    return fields.length ? fields.map((via) => ({ connection, via })) : [{ connection }];
  });
  const byField = groupBy(inputs, ({ via }) => via?.downstream ?? null);
  const visited = new Set<string | null>();
  function stepsIntoField(field: string | null): Step[] {
    const group = visited.has(field) ? undefined : byField.get(field);
    if (!group) return [];
    visited.add(field);
    const earlier = group.flatMap(({ connection, via }) =>
      via && isWithinTable(connection) ? stepsIntoField(via.upstream) : [],
    );
    const steps = byFormula(group).map((inputs) => ({
      asset,
      field,
      expression: formulas(inputs.flatMap(({ via }) => via?.expression ?? [])) || null,
      inputs,
    }));
    return [...earlier, ...steps];
  }
  return [...byField.keys()].flatMap(stepsIntoField);
}

/** Splits a field's inputs by formula, if the formulas come from different sources. */
function byFormula(inputs: Step["inputs"]): Step["inputs"][] {
  const groups = [...groupBy(inputs, ({ via }) => formulaOf(via?.expression ?? "")).values()];
  const sourcesOf = (group: Step["inputs"]) =>
    [...new Set(group.flatMap(({ via }) => via?.sources.map(({ type, name }) => `${type} ${name}`) ?? []))].sort();
  return new Set(groups.map((group) => sourcesOf(group).join())).size > 1 ? groups : [inputs];
}

export function stepsOf(path: Graph): Step[] {
  const arriving = groupBy(path.connections, (connection) => connection.downstream);
  return inFlowOrder(path).flatMap((asset) => stepsInto(asset, arriving.get(asset) ?? []));
}
