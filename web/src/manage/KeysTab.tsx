import { Plus } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { type ApiResponse, write } from "../api/client";
import { usePages } from "../api/queries";
import { useSignOnState } from "../api/session";
import { Restricted } from "../shell/Restricted";
import { buildUrl } from "../shell/urls";
import { Code } from "../ui/Code";
import { DescriptionList } from "../ui/DescriptionList";
import { ConfirmButton, DialogButton } from "../ui/DialogButton";
import { Empty } from "../ui/Empty";
import { LoadedList } from "../ui/Loaded";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { KeyDialog, type NewKey } from "./KeyDialog";

type Key = ApiResponse<"/keys">["items"][number];

const isFullAdmin = (key: Key) => key.role === "admin" && !key.scope && !key.revoked_at;
const idOf = (key: Key) => `${key.name} ${key.created_at}`; // a revoked key's name can be used again

function Scope({ scope }: Pick<Key, "scope">) {
  if (!scope) return <span className="muted">Only its role limits it</span>;
  const listed = (patterns: string[]) => (patterns.length ? <code>{patterns.join(", ")}</code> : "None");
  return (
    <DescriptionList
      of={{
        Publishers: listed(scope.publishers),
        Datastores: listed(scope.datastores),
        Namespaces: listed(scope.namespaces),
      }}
    />
  );
}

function Revoke({ of, among }: { of: Key; among: Key[] }) {
  const { name } = of;
  return (
    <ConfirmButton action="Revoke" subject={`the key ${name}`} act={() => write("delete", "/keys/{name}", { name })}>
      <p>
        Within a second, everything that uses this key is refused, including any browser that signed in with it. This
        cannot be undone. What the key sent stays.
      </p>
      {isFullAdmin(of) && among.filter(isFullAdmin).length === 1 && (
        <p className="note warn">
          This is the last admin key that has no scope. Creating another may then take access to the database.
        </p>
      )}
    </ConfirmButton>
  );
}

function Secret({ of, onDone }: { of: NewKey; onDone: () => void }) {
  return (
    <section className="box padded stack" aria-label="The new key">
      <p className="note good" role="status">
        <strong>Copy the key {of.name} now.</strong> Headwater keeps only its hash, and cannot show it again.
      </p>
      <Code text={of.key} />
      <div className="row end">
        <button type="button" className="button" onClick={onDone}>
          I have copied it
        </button>
      </div>
    </section>
  );
}

function Keys() {
  const pages = usePages("/keys", { limit: 1000 }, { keyOf: idOf });
  const signOn = useSignOnState().data;
  const [secrets, setSecrets] = useState<NewKey[]>([]);
  const isFirst = pages.data?.length === 0 && !signOn?.enabled;
  return (
    <>
      <div className="heading">
        <p className="muted prose">
          Give each producer, person or dashboard its own key, with <Link href="/roles">the least role</Link> that it
          needs.
        </p>
        <DialogButton
          className="button primary"
          disabled={!pages.data || !signOn}
          dialog={(close) => (
            <KeyDialog isFirst={isFirst} onCreated={(key) => setSecrets((all) => [...all, key])} onClose={close} />
          )}
        >
          <Plus /> Create key
        </DialogButton>
      </div>
      {secrets.map((secret) => (
        <Secret key={idOf(secret)} of={secret} onDone={() => setSecrets(secrets.filter((one) => one !== secret))} />
      ))}
      <LoadedList pages={pages} empty={<Empty title="There are no keys" />}>
        {(keys) => (
          <Table
            rows={keys}
            id={idOf}
            columns={[
              {
                title: "Name",
                cell: ({ name }) => (
                  <Link href={buildUrl(["manage", "audit"], { actor: name })} title="See what it changed">
                    {name}
                  </Link>
                ),
              },
              { title: "Role", kind: "tight", cell: ({ role }) => <span className="badge">{role}</span> },
              { title: "Scope", cell: ({ scope }) => <Scope scope={scope} /> },
              { title: "Created", kind: "tight", cell: ({ created_at }) => <Time at={created_at} /> },
              {
                title: "",
                kind: "tight",
                cell: (key) =>
                  key.revoked_at ? (
                    <span className="muted">
                      Revoked <Time at={key.revoked_at} />
                    </span>
                  ) : (
                    <Revoke of={key} among={keys} />
                  ),
              },
            ]}
          />
        )}
      </LoadedList>
    </>
  );
}

export const KeysTab = () => (
  <Restricted needs="administer" to="see, create and revoke keys">
    <Keys />
  </Restricted>
);
