import { usePages } from "../api/queries";
import { useQueryString } from "../shell/urls";
import { Empty } from "../ui/Empty";
import { LoadedList } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { CountLink } from "../ui/Stat";
import { Table } from "../ui/Table";
import { TagBadge, tagUrl } from "./TagBadge";
import { TagPage } from "./TagPage";

function TagList() {
  const empty = (
    <Empty title="No field has a tag">
      Tags come from dbt's columns, a warehouse's inventory and OpenLineage's tags facet. A manager can also add one on
      an asset's Details tab.
    </Empty>
  );
  return (
    <Page title="Tags">
      <LoadedList pages={usePages("/tags", {}, { keyOf: ({ tag }) => tag })} empty={empty}>
        {(rows) => (
          <Table
            rows={rows}
            id={({ tag }) => tag}
            columns={[
              { title: "Tag", cell: ({ tag }) => <TagBadge tag={tag} /> },
              {
                title: "Fields given it",
                kind: "figure",
                cell: ({ tag, fields }) => <CountLink value={fields} href={tagUrl(tag)} title="List the fields" />,
              },
              {
                title: "In assets",
                kind: "figure",
                cell: ({ tag, assets }) => <CountLink value={assets} href={tagUrl(tag)} title="List their fields" />,
              },
            ]}
          />
        )}
      </LoadedList>
    </Page>
  );
}

export function TagsPage() {
  const { tag } = useQueryString();
  return tag ? <TagPage tag={tag} /> : <TagList />;
}
