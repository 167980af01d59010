import { Link } from "wouter";
import { storedKey } from "../api/key";
import { Code } from "../ui/Code";

/** How lineage gets here, for a page that has nothing to show yet. */
export function Wiring({ title }: { title: string }) {
  const url = location.origin;
  const keyed = storedKey() !== null;
  const transport = { type: "http", url, auth: keyed ? { type: "api_key", apiKey: "KEY" } : undefined };
  const ways = {
    Airflow: `export AIRFLOW__OPENLINEAGE__TRANSPORT='${JSON.stringify(transport)}'`,
    "dbt, or any OpenLineage producer": `export OPENLINEAGE_URL=${url}${keyed ? " OPENLINEAGE_API_KEY=KEY" : ""}\ndbt-ol build`,
    "Files: a dbt manifest, query history, SQL or events": `headwater load target/manifest.json --url ${url}${keyed ? " --key KEY" : ""}`,
    "A warehouse, a catalog or a BI tool, named in headwater.toml": `headwater sync --url ${url}${keyed ? " --key KEY" : ""}`,
  };
  return (
    <div className="box padded wiring">
      <h2>{title}</h2>
      <p className="muted">
        Lineage comes from what pipelines report, what the warehouse ran and what tools declare. Start with any of
        these, and watch <Link href="/events">the events</Link> to see what arrives and why anything is refused.
      </p>
      {Object.entries(ways).map(([way, command]) => (
        <div key={way} className="stack">
          <strong>{way}</strong>
          <Code text={command} />
        </div>
      ))}
      {keyed && (
        <p className="muted">
          An admin makes the key with <code>headwater key create NAME --role producer</code>.
        </p>
      )}
    </div>
  );
}
