import { expect, test } from "vitest";
import { nameParts } from "./names";

test.each([
  ["SALES.PUBLIC.ORDERS", "table", "ORDERS"],
  ['db.s."a.b/c"', "view", '"a.b/c"'],
  ["exports/2026/orders.parquet", "file", "orders.parquet"],
  ["exports/orders/", "file", "orders/"],
  ["orders.csv", "file", "orders.csv"],
  ["shop.orders.v1", "topic", "shop.orders.v1"],
  ["Revenue 2.0", "dashboard", "Revenue 2.0"],
])("the last part of %s, a %s, is %s", (name, type, leaf) => {
  expect(nameParts({ name, type })).toEqual({ qualifier: name.slice(0, -leaf.length), leaf });
});
