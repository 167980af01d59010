import { useMutation } from "@tanstack/react-query";
import { LogOut } from "lucide-react";
import { Link } from "wouter";
import { forgetKey, storedKey } from "../api/key";
import { queryClient } from "../api/queries";
import { endSession, useSignOnState } from "../api/session";
import type { Status } from "../api/types";
import { IconButton } from "../ui/IconButton";

/** Shows who is signed in, with a button to sign out. It shows nothing on a server that needs no key. */
export function Account({ role }: { role: Status["role"] }) {
  const signOn = useSignOnState().data;
  const signOut = useMutation({
    async mutationFn() {
      forgetKey();
      if (signOn?.name) await endSession();
      await queryClient.resetQueries();
    },
  });
  const hasKey = storedKey() !== null;
  if (!hasKey && !signOn?.enabled) return null;
  return (
    <>
      {!hasKey && signOn?.name && (
        <span className="account-name" title={`Signed in as ${signOn.name}`}>
          {signOn.name}
        </span>
      )}
      <Link href="/roles" className="badge" title="See what your role may do">
        {role}
      </Link>
      {signOut.error && (
        <span className="badge bad" role="alert" title={signOut.error.message}>
          Could not sign out
        </span>
      )}
      <IconButton icon={LogOut} label="Sign out" onClick={() => signOut.mutate()} />
    </>
  );
}
