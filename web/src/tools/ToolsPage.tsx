import { useRead } from "../api/queries";
import { PATH_PREFIX } from "../shell/pathPrefix";
import { Code } from "../ui/Code";
import { Loaded } from "../ui/Loaded";
import { Page, Section } from "../ui/Page";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";

const EXAMPLE = `select downstream_name, downstream_field, expression
from column_lineage
where upstream_name ilike '%.customers' and upstream_field ilike 'email'
  and carries_value and not stale;`;

function SqlViews() {
  const views = useRead("/sql-views", {});
  const behindSince = views.data?.behind_since;
  const state = behindSince ? (
    <span className="badge warn">
      Lacks changes from <Time at={behindSince} />
    </span>
  ) : (
    views.data && <span className="badge good">Up to date</span>
  );
  return (
    <Section title="SQL views, for BI tools and notebooks" aside={state}>
      <p className="muted">
        These views in Headwater's Postgres agree with the API, and keep their columns from release to release. To let a
        role read them and nothing else, run <code>headwater sql-views grant ROLE</code>.
      </p>
      <Loaded query={views}>
        {({ items }) => (
          <Table
            rows={items}
            id={({ name }) => name}
            columns={[
              { title: "View", kind: "tight", cell: ({ name }) => <strong>{name}</strong> },
              { title: "Holds", cell: ({ description }) => description },
              { title: "Columns", cell: ({ columns }) => <code>{columns.map(({ name }) => name).join(", ")}</code> },
            ]}
          />
        )}
      </Loaded>
      <Code text={EXAMPLE} sql />
    </Section>
  );
}

function Assistants() {
  const env = { HEADWATER_URL: location.origin + PATH_PREFIX, HEADWATER_API_KEY: "A_VIEWER_KEY" };
  const settings = { mcpServers: { headwater: { command: "headwater", args: ["mcp"], env } } };
  return (
    <Section title="MCP, for AI assistants">
      <p className="muted">
        An assistant can search, trace, find impact and root causes, and check a SQL change. It can change nothing.
        Install <code>headwater[mcp]</code> on its machine, and add this to its settings. Leave out the key if this
        server has none.
      </p>
      <Code text={JSON.stringify(settings, null, 2)} />
    </Section>
  );
}

export const ToolsPage = () => (
  <Page title="Read lineage from other tools">
    <SqlViews />
    <Assistants />
  </Page>
);
