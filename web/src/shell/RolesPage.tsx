import { Check } from "lucide-react";
import { use } from "react";
import { Page } from "../ui/Page";
import { Table } from "../ui/Table";
import { RoleContext } from "./permissions";

const ROLES = ["producer", "viewer", "manager", "admin"] as const;
type Role = (typeof ROLES)[number];

const ACTIONS: [action: string, roles: Role[]][] = [
  ["Read and export lineage, and read the audit trail", ["viewer", "manager", "admin"]],
  ["Send events, inventories, query history and publications", ["producer", "admin"]],
  ["Add, delete and exclude connections, and exclude gaps", ["manager", "admin"]],
  ["Set tiers, owners, tags and descriptions", ["manager", "admin"]],
  ["Add and delete aliases and computed containers", ["manager", "admin"]],
  ["Request a sync", ["manager", "admin"]],
  ["Register, edit and remove datastores and their mappings", ["admin"]],
  ["Create and revoke keys", ["admin"]],
  ["Retry failed work, rebuild, prune and purge", ["admin"]],
];

export function RolesPage() {
  const own = use(RoleContext);
  return (
    <Page title="Roles">
      <p>
        Your role is <strong>{own}</strong>.{" "}
        {own !== "admin" &&
          "To do more, ask an admin for a key with another role, or for a place in its sign-on group. "}
        A key that has a scope may change only the sources that its scope lists.
      </p>
      <Table
        rows={ACTIONS}
        id={([action]) => action}
        columns={[
          { title: "Action", cell: ([action]) => action },
          ...ROLES.map((role) => ({
            title: role === own ? `${role} (you)` : role,
            kind: "tight" as const,
            cell: ([, roles]: [string, Role[]]) =>
              roles.includes(role) ? <Check role="img" aria-label="Yes" /> : <span className="muted">No</span>,
          })),
        ]}
      />
    </Page>
  );
}
