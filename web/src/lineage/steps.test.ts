import { expect, test } from "vitest";
import { formulas } from "./steps";

test("a formula stands once, though its inputs reach it by different steps", () => {
  const expressions = ["a + b + c", "a + b + c /* b = x * 2 */", "a + b + c /* c = y / 2 */", "d /* a note */ + 1"];
  expect(formulas(expressions)).toBe("a + b + c /* b = x * 2 */\n /* c = y / 2 */\nd /* a note */ + 1");
});
