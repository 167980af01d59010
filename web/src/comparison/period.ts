// The two dates that a drawing compares. One is its `as_of`, or now, and the other is its `compare`.
import { useMemo } from "react";
import { type Param, useParam } from "../shell/params";
import { endOfDay, useAsOf } from "../ui/AsOf";

export const COMPARE: Param<string | undefined> = {
  name: "compare",
  parse: (text) => (text && !Number.isNaN(Date.parse(text)) ? text : undefined),
  format: (day) => day,
};

export interface Period {
  since: string;
  /** Undefined stands for now. */
  until: string | undefined;
  /** Whichever of the two is not the drawing's own date. */
  other: string;
}

export function usePeriod(): Period | undefined {
  const [asOf, other] = [useAsOf(), endOfDay(useParam(COMPARE)[0])];
  return useMemo(() => {
    if (!other) return undefined;
    const isLater = asOf !== undefined && Date.parse(other) > Date.parse(asOf);
    return isLater ? { since: asOf, until: other, other } : { since: other, until: asOf, other };
  }, [asOf, other]);
}

export const dayOf = (time: string | undefined) => time?.slice(0, 10) ?? "now";
