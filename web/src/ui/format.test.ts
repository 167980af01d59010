import { expect, test } from "vitest";
import { duration, percent, sentenceClass, timeAgo } from "./format";

test("a share is 0% or 100% only when it is exactly that", () => {
  expect([0, 0.001, 0.5, 0.999, 1, null].map(percent)).toEqual(["0%", "1%", "50%", "99%", "100%", "–"]);
});

test("times are told from now, in either direction", () => {
  const now = Date.parse("2026-03-01T12:00:00Z");
  const times = ["2026-03-01T11:59:30Z", "2026-03-01T09:10:00Z", "2026-02-27T12:00:00Z", "2026-03-01T12:05:00Z"];
  expect(times.map((time) => timeAgo(time, now))).toEqual(["just now", "2h ago", "2d ago", "in 5m"]);
  expect(duration("2026-03-01T10:00:00Z", "2026-03-01T11:01:05Z")).toBe("1h 1m");
});

test("a message is capitalised only if it starts with a plain word", () => {
  const messages = ["a key is needed", "'a/b' cannot be a name", "raw.orders has no such field", "order_id is unknown"];
  expect(messages.map(sentenceClass)).toEqual(["sentence", false, false, false]);
});
