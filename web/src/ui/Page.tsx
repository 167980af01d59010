import { type ReactNode, useEffect } from "react";
import { useAnchor } from "./anchor";

interface Props {
  title: string;
  aside?: ReactNode;
  children: ReactNode;
}

export function useTitle(title: string) {
  useEffect(() => {
    document.title = `${title} · Headwater`;
  }, [title]);
}

function restoreScroll(scroller: HTMLElement | null) {
  if (scroller) scroller.scrollTop = history.state?.scrollTop ?? 0;
}

/** The scrolling area of a page. After Back, it is where the user left it. */
export const ScrollArea = ({ children }: { children: ReactNode }) => (
  <div ref={restoreScroll} className="scroller">
    <div className="sheet">{children}</div>
  </div>
);

export function Page({ title, aside, children }: Props) {
  useTitle(title);
  return (
    <ScrollArea>
      <div className="heading">
        <h1>{title}</h1>
        {aside}
      </div>
      {children}
    </ScrollArea>
  );
}

/** `anchor` lets a link that ends in `#anchor` scroll to the section. */
export function Section({ title, aside, anchor, children }: Props & { anchor?: string }) {
  return (
    <section ref={useAnchor(anchor)} className="section" aria-label={title}>
      <div className="heading">
        <h2>{title}</h2>
        {aside}
      </div>
      {children}
    </section>
  );
}
