import { expect, test } from "vitest";
import { databaseOf, splitNamespaces } from "./scope";

test.each([
  ["kafka://b1:9092,b2:9092", ["kafka://b1:9092,b2:9092"]],
  ["postgres://a, jdbc:postgresql://b\n\n bigquery ", ["postgres://a", "jdbc:postgresql://b", "bigquery"]],
])("the namespaces in %j", (text, expected) => expect(splitNamespaces(text)).toEqual(expected));

test.each([
  ["crm.people", "table", "crm"],
  ['"a.b".s.t', "view", '"a.b"'],
  ["people", "table", undefined],
  ["in.box/people.csv", "file", undefined],
  ["shop.orders.v1", "topic", undefined],
])("the database of %s, a %s, is %s", (name, type, expected) => expect(databaseOf({ name, type })).toBe(expected));
