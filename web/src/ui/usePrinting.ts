import { useEffect, useState } from "react";
import { flushSync } from "react-dom";

/** Says whether the page is being printed. The browser waits for the render that follows, so that is what it prints. */
export function usePrinting(): boolean {
  const [isPrinting, setPrinting] = useState(false);
  useEffect(() => {
    const stop = new AbortController();
    addEventListener("beforeprint", () => flushSync(() => setPrinting(true)), stop);
    addEventListener("afterprint", () => setPrinting(false), stop);
    return () => stop.abort();
  }, []);
  return isPrinting;
}
