import { Link } from "wouter";
import { storedKey } from "../api/key";
import { useSignOnState } from "../api/session";
import { PATH_PREFIX } from "../shell/pathPrefix";
import { Code } from "../ui/Code";
import { SampleEvent } from "./SampleEvent";

/** Explains how to send lineage to this server. Pages show it while they have no data. */
export function SetupInstructions({ title }: { title: string }) {
  // Without a slash after it, OpenLineage's Python client would drop the path prefix.
  const url = location.origin + (PATH_PREFIX && `${PATH_PREFIX}/`);
  const needsKey = useSignOnState().data?.enabled || storedKey() !== null;
  const transport = { type: "http", url, auth: needsKey ? { type: "api_key", apiKey: "KEY" } : undefined };
  const commands = {
    Airflow: `export AIRFLOW__OPENLINEAGE__TRANSPORT='${JSON.stringify(transport)}'`,
    "dbt, or any OpenLineage producer": `export OPENLINEAGE_URL=${url}${needsKey ? " OPENLINEAGE_API_KEY=KEY" : ""}\ndbt-ol build`,
    "Files: a dbt manifest, query history, SQL or events": `headwater load target/manifest.json --url ${url}${needsKey ? " --key KEY" : ""}`,
    "A warehouse, a catalog or a BI tool, named in headwater.toml": `headwater sync --url ${url}${needsKey ? " --key KEY" : ""}`,
  };
  return (
    <div className="box padded setup-instructions">
      <h2>{title}</h2>
      <p className="muted prose">
        Lineage comes from what pipelines report, what the warehouse ran and what tools declare. Start with any of
        these, and watch <Link href="/events">the events</Link> to see what arrives and why anything is refused.
      </p>
      {Object.entries(commands).map(([source, command]) => (
        <div key={source} className="stack">
          <strong>{source}</strong>
          <Code text={command} />
        </div>
      ))}
      <SampleEvent url={url} needsKey={needsKey} />
      {needsKey && (
        <p className="muted">
          An admin makes the key with <code>headwater key create NAME --role producer</code>.
        </p>
      )}
    </div>
  );
}
