// Tells apart the asset names that are on screen together. Each name announces itself, so no list has to.
import { createContext, type ReactNode, use, useLayoutEffect, useState, useSyncExternalStore } from "react";
import { type DistinctName, distinctNames, type Named } from "./names";

class ShownNames {
  private readonly shown = new Set<Named>();
  private readonly listeners = new Set<() => void>();
  private isDue = false;
  names = new Map<string, DistinctName>();

  /** Adds an asset, and returns the function that removes it. */
  add(asset: Named) {
    this.shown.add(asset);
    this.updateSoon();
    return () => {
      this.shown.delete(asset);
      this.updateSoon();
    };
  }

  subscribe = (listener: () => void) => {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  };

  /** Works the names out once for all that one render added, and before the browser paints. */
  private updateSoon() {
    if (this.isDue) return;
    this.isDue = true;
    queueMicrotask(() => {
      this.isDue = false;
      this.names = distinctNames(this.shown);
      for (const listener of this.listeners) listener();
    });
  }
}

const Scope = createContext(new ShownNames());

/** Compares the names inside it only with each other, so that they do not change the names around it. */
export function NameScope({ children }: { children: ReactNode }) {
  const [names] = useState(() => new ShownNames());
  return <Scope value={names}>{children}</Scope>;
}

/** Returns one part of what tells an asset apart from the others on screen. It is undefined in the first render. */
export function useDistinctName({ id, name, type, namespace, datastore }: Named, part: keyof DistinctName) {
  const scope = use(Scope);
  useLayoutEffect(
    () => scope.add({ id, name, type, namespace, datastore }),
    [scope, id, name, type, namespace, datastore],
  );
  return useSyncExternalStore(scope.subscribe, () => scope.names.get(id)?.[part]);
}
