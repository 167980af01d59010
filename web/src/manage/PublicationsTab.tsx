import { Link } from "wouter";
import { type ApiResponse, write } from "../api/client";
import { usePages } from "../api/queries";
import { SOURCE_TYPES } from "../lineage/sources";
import { PlatformLogo } from "../platforms/PlatformLogo";
import { usePermissions } from "../shell/permissions";
import { Restricted } from "../shell/Restricted";
import { buildUrl, currentUrlWith, useQueryString } from "../shell/urls";
import { ConfirmButton } from "../ui/DialogButton";
import { Empty } from "../ui/Empty";
import { FilterChip } from "../ui/FilterChip";
import { number, underscoresToSpaces } from "../ui/format";
import { LoadedList } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";

type Publisher = ApiResponse<"/publishers">["items"][number];

const idOf = ({ type, name }: Pick<Publisher, "type" | "name">) => `${type}/${name}`;
const keyOf = ({ namespace, name }: { namespace: string; name: string }) => `${namespace} ${name}`;

function PublishedAssets({ publisher }: { publisher: string }) {
  const [, type = "", name = ""] = /^([^/]*)\/?(.*)$/s.exec(publisher) ?? [];
  const pages = usePages("/publications/{type}/{name}", { type, name }, { keyOf });
  return (
    <Section title="The assets that it declares" aside={<FilterChip text={publisher} clears={["publisher"]} />}>
      <LoadedList
        pages={pages}
        empty={<p className="muted">It declares no assets, though it may declare connections.</p>}
      >
        {(assets) => (
          <Table
            rows={assets}
            id={keyOf}
            columns={[
              {
                title: "Asset",
                cell: (asset) => (
                  <span className="asset-name">
                    <PlatformLogo namespace={asset.namespace} type={asset.type ?? "table"} />
                    <Link href={buildUrl(["assets"], { q: asset.name })}>{asset.name}</Link>
                  </span>
                ),
              },
              { title: "Type", kind: "tight", cell: (asset) => underscoresToSpaces(asset.type ?? "") },
              { title: "Namespace", cell: (asset) => <span className="muted">{asset.namespace}</span> },
              { title: "Fields", kind: "figure", cell: (asset) => number(asset.fields?.length ?? 0) },
            ]}
          />
        )}
      </LoadedList>
    </Section>
  );
}

const Retire = ({ type, name }: Publisher) => (
  <ConfirmButton
    action="Retire"
    subject={idOf({ type, name })}
    act={() => write("put", "/publications/{type}/{name}", { type, name }, { connections: [] })}
  >
    <p>
      Every asset and connection that only this publisher declares leaves the graph. Earlier dates still show them, and
      they return if it publishes again.
    </p>
  </ConfirmButton>
);

function Publishers() {
  const { administer } = usePermissions();
  const empty = (
    <Empty title="Nothing is published">
      A catalog, a BI tool or a dbt project appears here once it is synced or loaded.
    </Empty>
  );
  return (
    <Section title="Publishers" aside={<Restricted needs="administer" to="retire a publication" />}>
      <LoadedList pages={usePages("/publishers", { limit: 1000 }, { keyOf: idOf })} empty={empty}>
        {(publishers) => (
          <Table
            rows={publishers.toSorted((a, b) => idOf(a).localeCompare(idOf(b)))}
            id={(publisher, index) => `${idOf(publisher)} ${index}`}
            columns={[
              {
                title: "Publisher",
                cell: (one) => <Link href={currentUrlWith({ publisher: idOf(one) })}>{one.name}</Link>,
              },
              { title: "Type", cell: ({ type }) => SOURCE_TYPES[type as keyof typeof SOURCE_TYPES] },
              { title: "Last published", kind: "tight", cell: ({ published_at }) => <Time at={published_at} /> },
              { title: "Last complete", kind: "tight", cell: ({ complete_at }) => <Time at={complete_at} /> },
              administer && { title: "", kind: "tight", cell: (publisher) => <Retire {...publisher} /> },
            ]}
          />
        )}
      </LoadedList>
    </Section>
  );
}

/** Lists the catalogs, BI tools and dbt projects that declare lineage, or what one of them declares. */
export function PublicationsTab() {
  const { publisher } = useQueryString();
  return publisher ? <PublishedAssets publisher={publisher} /> : <Publishers />;
}
