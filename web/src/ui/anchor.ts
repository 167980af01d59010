// Lets a link scroll to a part of a page. The browser cannot, because the part may load after the address changes.
import { useEffect, useRef } from "react";
import { useLocationProperty } from "wouter/use-browser-location";

/** Returns the ref for an element to show whenever the user follows a link that ends in `#name`. */
export function useAnchor(name: string | undefined) {
  const element = useRef<HTMLElement>(null);
  // Each entry in the history has its own state, so following the same link again scrolls again.
  const visit = useLocationProperty(() => (name && location.hash === `#${name}` ? (history.state ?? name) : undefined));
  useEffect(() => {
    if (visit) element.current?.scrollIntoView({ block: "start" });
  }, [visit]);
  return element;
}
