import { Database } from "lucide-react";
import { Link } from "wouter";
import { usePages } from "../api/queries";
import { datastoreAddress } from "../shell/address";
import { LoadedList } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { count } from "../ui/words";
import { scopeOf } from "./scope";

export function DatastoreTiles() {
  const empty = <p className="muted">None is registered, so every dataset is drawn as an external reference.</p>;
  return (
    <Section title="Datastores" aside={<Link href="/datastores">All datastores</Link>}>
      <LoadedList pages={usePages("/datastores", { limit: 12 })} empty={empty}>
        {(datastores) => (
          <div className="tiles">
            {datastores.map((one) => (
              <Link key={one.name} href={datastoreAddress(one.name)} className="box tile">
                <Database className="type-icon" />
                <strong>{one.name}</strong>
                <span className="muted">{count(one.containers, "container")}</span>
                <span className="muted small">{scopeOf(one)}</span>
              </Link>
            ))}
          </div>
        )}
      </LoadedList>
    </Section>
  );
}
