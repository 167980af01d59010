// Works out the lines and the label that stand for one connection.
import type { Connection, FieldConnection } from "../api/types";
import type { EdgeGeometry } from "../canvas/edgePaths";
import { type ConnectionDifference, fieldPairChanges } from "../comparison/differences";
import { classes } from "../ui/format";
import { groupBy } from "../ui/groupBy";
import type { ConnectionEdgeData } from "./ConnectionEdge";
import { fieldKey, fieldPairKey, ROWS } from "./model";
import { flagsOf, sourceBadges } from "./sources";

interface EdgeInput {
  connection: Connection;
  geometry: EdgeGeometry;
  /** The y offsets at which an edge meets the fields of each card, and at which it meets a card as a whole. */
  offsets: { from: ReadonlyMap<string, number>; to: ReadonlyMap<string, number>; middle: number };
  /** The connection's steps on the selected field's path. */
  steps: FieldConnection[];
  difference: ConnectionDifference | undefined;
}

export function edgeDataOf(input: EdgeInput): Omit<ConnectionEdgeData, "name" | "className"> {
  const { connection, geometry, offsets, steps, difference } = input;
  const changes = fieldPairChanges(difference);
  const lines = (steps.length ? steps : connection.fields).flatMap((field) => {
    const { upstream, downstream, kind, stale } = field;
    const start = upstream === ROWS ? offsets.middle : offsets.from.get(fieldKey(upstream));
    const wholeTable = steps.length ? offsets.middle : undefined;
    const end = downstream && downstream !== ROWS ? offsets.to.get(fieldKey(downstream)) : wholeTable;
    if (start === undefined || end === undefined) return [];
    const change = changes.get(fieldPairKey(field));
    const isManual = field.sources.some((source) => source.type === "manual");
    const className = change ?? classes((kind === "indirect" || stale) && "indirect");
    return [{ ...geometry.between(start, end), className, change, isManual }];
  });
  const shared = {
    path: geometry.path,
    arrow: geometry.arrow,
    fieldLines: [...groupBy(lines, (line) => line.className)].map(([className, group]) => ({
      className,
      path: group.map((line) => line.path).join(""),
    })),
    flags: flagsOf(connection),
    jobs: connection.jobs ?? [],
  };
  const marked = lines.find((line) => line.change) ?? lines.find((line) => line.isManual) ?? lines[0];
  if (!steps.length || !marked)
    return { ...shared, label: geometry.label, sources: sourceBadges(connection), change: difference?.change };
  // A field's lines replace the edge, so the label moves onto them. It keeps only what a reader must not miss.
  const sources = lines.some((line) => line.isManual) ? ["manual"] : [];
  return { ...shared, label: marked.middle, sources, change: marked.change };
}
