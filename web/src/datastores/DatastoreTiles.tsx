import { Link } from "wouter";
import { usePages } from "../api/queries";
import { PlatformLogo } from "../platforms/PlatformLogo";
import { datastoreUrl } from "../shell/urls";
import { count } from "../ui/format";
import { LoadedList } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { scopeOf } from "./scope";

export function DatastoreTiles() {
  const empty = <p className="muted">None is registered, so every dataset is drawn as an external reference.</p>;
  return (
    <Section title="Datastores" aside={<Link href="/datastores">All datastores</Link>}>
      <LoadedList pages={usePages("/datastores", { limit: 12 })} empty={empty}>
        {(datastores) => (
          <div className="tiles">
            {datastores.map((datastore) => (
              <Link key={datastore.name} href={datastoreUrl(datastore.name)} className="box tile">
                <PlatformLogo namespace={datastore.namespaces} />
                <strong>{datastore.name}</strong>
                <span className="muted">{count(datastore.containers, "container")}</span>
                <span className="muted small">{scopeOf(datastore)}</span>
              </Link>
            ))}
          </div>
        )}
      </LoadedList>
    </Section>
  );
}
