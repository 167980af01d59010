import { NamesTab } from "../names/NamesTab";
import { buildUrl } from "../shell/urls";
import { ScrollArea, useTitle } from "../ui/Page";
import { Tabs } from "../ui/Tabs";
import { AuditTab } from "./AuditTab";
import { KeysTab } from "./KeysTab";
import { PublicationsTab } from "./PublicationsTab";
import { RetentionTab } from "./RetentionTab";

const TABS = [
  { path: "", label: "Names", Content: NamesTab },
  { path: "publications", label: "Publications", Content: PublicationsTab },
  { path: "keys", label: "Keys", Content: KeysTab },
  { path: "retention", label: "Retention", Content: RetentionTab },
  { path: "audit", label: "Audit trail", Content: AuditTab },
] as const;

export function ManagePage({ tab }: { tab: string }) {
  const current = TABS.find(({ path }) => path === tab) ?? TABS[0];
  useTitle(current.label);
  return (
    <>
      <header className="page-head">
        <h1>Manage</h1>
        <Tabs
          label="Manage"
          tabs={TABS.map(({ path, label }) => ({
            label,
            href: buildUrl(["manage", path]),
            current: path === current.path,
          }))}
        />
      </header>
      <ScrollArea key={current.path}>
        <current.Content />
      </ScrollArea>
    </>
  );
}
