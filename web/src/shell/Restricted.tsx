import { Lock } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { usePermissions } from "./permissions";

const WHO = { edit: "A manager", administer: "An admin" };

interface Props {
  needs: keyof typeof WHO;
  /** What the controls do, such as "register a datastore". */
  to: string;
  children?: ReactNode;
}

/** Shows controls to a role that may use them, and tells any other role who can. */
export function Restricted({ needs, to, children }: Props) {
  if (usePermissions()[needs]) return children;
  return (
    <Link href="/roles" className="plain restricted" title="See what each role may do">
      <Lock /> {WHO[needs]} can {to}
    </Link>
  );
}
