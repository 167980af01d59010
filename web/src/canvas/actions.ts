import { useLayoutEffect, useRef, useState } from "react";

/** The latest of some callbacks behind one unchanging object, so that handing it to cards never redraws them. */
export function useSteady<T extends Record<keyof T, (...args: never[]) => void>>(actions: T): T {
  const latest = useRef(actions);
  useLayoutEffect(() => {
    latest.current = actions;
  });
  const [steady] = useState(() => {
    const names = Object.keys(actions) as (keyof T)[];
    return Object.fromEntries(names.map((name) => [name, (...args: never[]) => latest.current[name](...args)])) as T;
  });
  return steady;
}
