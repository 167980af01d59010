// The rows under a card's head, and how tall they make it.
import type { AssetField, Quality } from "../api/types";
import type { LitField } from "./light";
import { fold } from "./model";

/** These match the heights in styles/cards.css. */
export const HEAD = 88;
const ROW = 24;
const EXPRESSION = 16;
const PADDING = 8;
const FIRST_FIELDS = 14;

interface FieldRow {
  kind: "field";
  name: string;
  type: string | null;
  quality: Quality | null;
  lit: boolean;
  expression: string | null;
}

export type Row = FieldRow | { kind: "divider" | "note" | "more"; text: string };

interface Sources {
  open: "some" | "all" | undefined;
  /** The asset's own fields, once they are loaded. */
  listed: AssetField[] | undefined;
  named: ReadonlyMap<string, string>;
  lit: ReadonlyMap<string, LitField> | undefined;
  /** Where set, the other fields go under a divider. */
  linked: ReadonlySet<string> | undefined;
}

/** An open card shows its fields; a closed one, only those on the lit path. */
export function rowsOf({ open, listed, named, lit, linked }: Sources): Row[] {
  if (!open && !lit?.size) return [];
  const known = new Set(listed?.map((field) => fold(field.name)));
  const unlisted = new Map([...named, ...[...(lit ?? [])].map(([key, { name }]) => [key, name] as const)]);
  const fields = [
    ...(listed ?? []),
    ...[...unlisted].filter(([key]) => !known.has(key)).map(([, name]) => ({ name, type: null, quality: null })),
  ].map(({ name, type, quality }): FieldRow => {
    const onPath = lit?.get(fold(name));
    return { kind: "field", name, type, quality, lit: Boolean(onPath), expression: onPath?.expression ?? null };
  });
  if (!open) return fields.filter((row) => row.lit);
  if (!listed) return [...fields.filter((row) => row.lit), { kind: "note", text: "Loading…" }];
  if (!fields.length) return [{ kind: "note", text: "No fields are known" }];

  const isLinked = (row: FieldRow) => linked?.has(fold(row.name)) ?? true;
  const ordered = [...fields.filter(isLinked), ...fields.filter((row) => !isLinked(row))];
  const whole = open === "all" || ordered.length <= FIRST_FIELDS + 1;
  const shown = ordered.filter((row, at) => whole || at < FIRST_FIELDS || row.lit);
  const rows: Row[] = [...shown];
  const firstUnlinked = shown.findIndex((row) => !isLinked(row));
  if (firstUnlinked >= 0) rows.splice(firstUnlinked, 0, { kind: "divider", text: "Not linked" });
  if (shown.length < fields.length) rows.push({ kind: "more", text: `Show all ${fields.length} fields` });
  return rows;
}

const heightOf = (row: Row) => ROW + (row.kind === "field" && row.expression ? EXPRESSION : 0);

/** The card's height, and where a wire meets each field. */
export function measure(rows: Row[], head: number): { height: number; fields: Map<string, number> } {
  const fields = new Map<string, number>();
  let top = head + PADDING / 2;
  for (const row of rows) {
    if (row.kind === "field") fields.set(fold(row.name), top + ROW / 2);
    top += heightOf(row);
  }
  return { height: rows.length ? top + PADDING / 2 : head, fields };
}
