import { type ReactNode, useCallback } from "react";
import { Router } from "wouter";
import { useChosenDate } from "../ui/AsOf";
import { PATH_PREFIX, withoutPrefix } from "./pathPrefix";
import { navigate, withDate } from "./urls";

const follow = (_: unknown, to: string, options?: { replace?: boolean }) => navigate(withoutPrefix(to), options);

/** Makes every link keep the chosen date, whether it is clicked or copied. */
export function AppRouter({ children }: { children: ReactNode }) {
  const date = useChosenDate().as_of ?? null;
  const hrefs = useCallback((href: string) => PATH_PREFIX + withDate(withoutPrefix(href), date), [date]);
  return (
    <Router base={PATH_PREFIX} hrefs={hrefs} aroundNav={follow}>
      {children}
    </Router>
  );
}
