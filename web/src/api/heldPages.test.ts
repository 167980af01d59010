import { expect, test } from "vitest";
import { hold } from "./heldPages";

// "a1" is the row `a` with the value 1.
const page = (rows: string, next: string | null = null) => [{ items: rows.split(" ").filter(Boolean), next }];
const refresh = (before: string, after: string, next: string | null = null) =>
  hold(page(before, next), page(after, next), (row) => row[0] ?? "");

test("rows take their new values in place while a new row waits", () => {
  const { shown, waiting } = refresh("a1 b1", "c1 b2 a1");
  expect(shown).toEqual(page("a1 b2"));
  expect(waiting).toEqual({ pages: page("c1 b2 a1"), newRows: 1, mayBeMore: false });
});

test("changes that move no row are shown at once", () => {
  for (const [before, after] of [
    ["", "a1"],
    ["a1", "a2 b1"],
    ["a1", ""],
  ] as const)
    expect(refresh(before, after)).toEqual({ shown: page(after) });
});

test("a row that moves up from the next page is not new", () => {
  expect(refresh("a1 b1 c1", "a1 c1 d1", "more").waiting?.newRows).toBe(0);
});

test("a page of nothing but new rows may have more behind it", () => {
  expect(refresh("a1 b1", "c1 d1", "more").waiting).toMatchObject({ newRows: 2, mayBeMore: true });
});

test("rows that share a key are told apart", () => {
  expect(refresh("b1 a1", "a1 b1 a1").waiting?.newRows).toBe(1);
});
