import { expect, test } from "vitest";
import { distinctNames, nameParts } from "./names";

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

test.each([
  ["shop.raw.orders shop.raw.items", "orders items"],
  ["shop.raw.orders shop.landing.orders shop.raw.items", "raw.orders landing.orders items"],
  ["a.raw.orders b.raw.orders a.mart.ORDERS", "a.raw.orders b.raw.orders mart.ORDERS"],
  ["raw.orders shop.raw.orders", "raw.orders shop.raw.orders"],
  ["d.s.orders@prod d.s.orders@dev", "orders_(prod) orders_(dev)"],
  ["d.s.orders@prod d.s.orders@dev d.t.orders@dev", "s.orders_(prod) s.orders_(dev) t.orders"],
  ["in/2026/a.csv out/2026/a.csv", "in/2026/a.csv out/2026/a.csv"],
  ["s.orders s.orders\u200b s.orders\t", "s.orders s.orders\\u{200b} s.orders\\u{9}"],
  ["/ //", "/ //"],
])("%s are told apart as %s", (given, expected) => {
  const assets = given.split(" ").map((id) => {
    const [name = "", datastore = "main"] = id.split("@");
    return { id, name, datastore, namespace: "postgres://db:5432", type: "table" };
  });
  const names = distinctNames([...assets, ...assets]);
  expect(assets.map(({ id }) => names.get(id)?.short.replace(" ", "_")).join(" ")).toBe(expected);
});
