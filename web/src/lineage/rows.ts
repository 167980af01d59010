// Works out the rows below a card's header, and the card's height.
import type { AssetField, Quality } from "../api/types";
import type { Change, FieldDifference } from "../comparison/differences";
import type { HighlightedField } from "./highlight";
import { fieldKey } from "./model";

/** These heights must match styles/cards.css. */
export const HEADER_HEIGHT = 88;
const ROW_HEIGHT = 24;
const EXPRESSION_HEIGHT = 16;
const PADDING = 8;
const INITIAL_FIELD_COUNT = 14;
const INITIAL_CHANGE_COUNT = 6;

interface FieldRow {
  kind: "field";
  name: string;
  type: string | null;
  quality: Quality | null;
  highlighted: boolean;
  expression: string | null;
  change: Change | undefined;
}

export type Row = FieldRow | { kind: "divider" | "note" | "more"; text: string };

interface RowInput {
  open: "some" | "all" | undefined;
  /** The asset's own fields, once they are loaded. */
  listed: AssetField[] | undefined;
  fieldNames: ReadonlyMap<string, string>;
  highlighted: ReadonlyMap<string, HighlightedField> | undefined;
  differences: FieldDifference[];
  /** If set, the fields that are not in this set are listed below a divider. */
  linked: ReadonlySet<string> | undefined;
}

/**
 * Returns a card's rows. An expanded card lists its fields. A collapsed card lists only the highlighted ones or, if it
 * has none, those that differ between the compared dates.
 */
export function rowsOf({ open, listed, fieldNames, highlighted, differences, linked }: RowInput): Row[] {
  if (!open && !highlighted?.size && !differences.length) return [];
  const differing = new Map(
    differences.flatMap(({ name, change }) => (name ? [[fieldKey(name), { name, change }]] : [])),
  );
  const known = new Set(listed?.map((field) => fieldKey(field.name)));
  const named = [...differing, ...(highlighted ?? [])].map(([key, { name }]) => [key, name] as const);
  const fields = [
    ...(listed ?? []),
    ...[...new Map([...fieldNames, ...named])]
      .filter(([key]) => !known.has(key))
      .map(([, name]) => ({ name, type: null, quality: null })),
  ].map(({ name, type, quality }): FieldRow => {
    const [onPath, change] = [highlighted?.get(fieldKey(name)), differing.get(fieldKey(name))?.change];
    const expression = onPath?.expression ?? null;
    return { kind: "field", name, type, quality, highlighted: Boolean(onPath), expression, change };
  });
  if (!open && highlighted?.size) return fields.filter((row) => row.highlighted);
  if (!open) {
    const changed = fields.filter((row) => row.change);
    if (changed.length <= INITIAL_CHANGE_COUNT + 1) return changed;
    const more = `Show ${changed.length - INITIAL_CHANGE_COUNT} more that differ`;
    return [...changed.slice(0, INITIAL_CHANGE_COUNT), { kind: "more", text: more }];
  }
  if (!listed) return [...fields.filter((row) => row.highlighted), { kind: "note", text: "Loading…" }];
  if (!fields.length) return [{ kind: "note", text: "No fields are known" }];

  const isLinked = (row: FieldRow) => linked?.has(fieldKey(row.name)) ?? true;
  const ordered = [...fields.filter(isLinked), ...fields.filter((row) => !isLinked(row))];
  const showAll = open === "all" || ordered.length <= INITIAL_FIELD_COUNT + 1;
  const shown = ordered.filter((row, index) => showAll || index < INITIAL_FIELD_COUNT || row.highlighted || row.change);
  const rows: Row[] = [...shown];
  const firstUnlinked = shown.findIndex((row) => !isLinked(row));
  if (firstUnlinked >= 0) rows.splice(firstUnlinked, 0, { kind: "divider", text: "Not linked" });
  if (shown.length < fields.length) rows.push({ kind: "more", text: `Show all ${fields.length} fields` });
  return rows;
}

const heightOf = (row: Row) => ROW_HEIGHT + (row.kind === "field" && row.expression ? EXPRESSION_HEIGHT : 0);

/** Returns the card's height, and the y offset at which an edge meets each field. */
export function measure(rows: Row[], head: number): { height: number; fields: Map<string, number> } {
  const fields = new Map<string, number>();
  let top = head + PADDING / 2;
  for (const row of rows) {
    if (row.kind === "field") fields.set(fieldKey(row.name), top + ROW_HEIGHT / 2);
    top += heightOf(row);
  }
  return { height: rows.length ? top + PADDING / 2 : head, fields };
}
