import { memo, useState } from "react";
import { usePathname } from "wouter/use-browser-location";
import { isUnauthorised } from "../api/client";
import { storedKey } from "../api/key";
import { useLiveUpdates } from "../api/live";
import { useRead } from "../api/queries";
import { NameScope } from "../assets/NameScope";
import { Loaded, Loading } from "../ui/Loaded";
import { ErrorBoundary } from "./ErrorBoundary";
import { IncompleteBanner } from "./IncompleteBanner";
import { withoutPrefix } from "./pathPrefix";
import { RoleContext } from "./permissions";
import { Routed } from "./routes";
import { SignIn } from "./SignIn";
import { TopBar } from "./TopBar";

/** It is memoised because the status changes every few seconds on a busy server, and a page can be large. */
const Content = memo(({ path }: { path: string }) => {
  const parts = path.split("/").slice(1);
  return (
    <ErrorBoundary key={parts.slice(0, 2).join("/")}>
      <NameScope>
        <Routed parts={parts} />
      </NameScope>
    </ErrorBoundary>
  );
});

export function App() {
  const path = withoutPrefix(usePathname());
  const revision = useLiveUpdates();
  const status = useRead("/status", {});
  // A query with no data forgets its error while it refetches. The sign-in page must stay, or it would lose its state.
  const [last, setLast] = useState({ error: status.error, hadKey: false });
  if (!status.isFetching && status.error !== last.error) setLast({ error: status.error, hadKey: storedKey() !== null });
  if (last.error && isUnauthorised(last.error)) {
    return <SignIn keyRefusal={last.hadKey ? last.error.message : undefined} />;
  }
  // A page's answers are dated by the revision, so the first one must be known before they are asked for.
  if (!status.data || !revision.isFetched) return <Loaded query={status}>{() => <Loading />}</Loaded>;
  return (
    <RoleContext value={status.data.role}>
      <TopBar page={path.split("/")[1] ?? ""} status={status.data} isOffline={revision.isError} />
      <IncompleteBanner reason={status.data.incomplete} />
      <main id="content" tabIndex={-1}>
        <Content path={path} />
      </main>
    </RoleContext>
  );
}
