import { expect, test } from "vitest";
import type { Asset } from "../api/types";
import { findDrawn } from "./fieldSearch";

const FIELDS: Record<string, string[]> = {
  "shop.raw.old_orders": ["order_id"],
  "shop.raw.orders": ["order_id_hash", "ORDER_ID", "amount"],
  "shop.raw.amounts": ["payload.amount_net"],
};
const find = (text: string) =>
  findDrawn(
    Object.keys(FIELDS).map((name) => ({ id: name, name }) as Asset),
    (id) => FIELDS[id] ?? [],
    text,
  ).map(({ asset, field }) => [asset.name.slice("shop.raw.".length), field].filter(Boolean).join(":"));

test("an exact name comes first, as a table, a field or both", () => {
  expect(find(" Orders.order_id")).toEqual(["orders:ORDER_ID", "old_orders:order_id", "orders:order_id_hash"]);
  expect(find("orders")).toEqual(["orders", "old_orders"]);
  expect(find("amount")).toEqual(["orders:amount", "amounts", "amounts:payload.amount_net"]);
  expect(find("old order_id")).toEqual(["old_orders:order_id"]);
  expect(find("")).toEqual([]);
});
