import { Link } from "wouter";
import { useRead } from "../api/queries";
import { type Direction, opposite, type Run, type RunLineage } from "../api/types";
import { AssetLink } from "../assets/AssetName";
import { DepthSelect, useDepth } from "../jobs/JobGraph";
import { JobLink, jobOf } from "../jobs/JobLink";
import { runUrl } from "../shell/urls";
import { useAsOf } from "../ui/AsOf";
import { CsvButton } from "../ui/CsvButton";
import { count } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { ShowMoreList } from "../ui/ShowMoreList";
import { RunStartLink } from "./RunState";

type RunLink = RunLineage["items"][number]["links"][number];

function Basis({ link }: { link: RunLink }) {
  if (link.basis === "time") return <span className="badge warn">by time alone</span>;
  return <span className="badge good">{link.basis === "version" ? `version ${link.version}` : "declared"}</span>;
}

function Items({ lineage }: { lineage: RunLineage }) {
  const { direction, items } = lineage;
  const isUpstream = direction === "upstream";
  const assets = new Map(lineage.assets.map((asset) => [asset.id, asset]));
  const runs = new Map([...lineage.related_runs, ...items.map((item) => item.run)].map((run) => [run.id, run]));
  const unwritten = lineage.without_writer.flatMap((id) => assets.get(id) ?? []);
  const hasTimeLinks = items.some((item) => item.links.some((link) => link.basis === "time"));

  function describe(link: RunLink) {
    const [asset, view] = [link.asset, link.read_as !== link.asset && link.read_as].map((id) => assets.get(id || ""));
    const near = runs.get(link[opposite(direction)]);
    const verb = asset ? (isUpstream ? "read by" : "written by") : isUpstream ? "awaited by" : "waited for";
    return (
      <li key={`${link.upstream} ${link.downstream} ${link.asset} ${link.read_as}`} className="row">
        {asset && <span className="muted">{isUpstream ? "wrote" : "read"}</span>}
        {asset && <AssetLink asset={asset} />}
        {(near || !asset) && <span className="muted">{verb}</span>}
        {near ? <Link href={runUrl(near.id)}>a run of {near.job.name}</Link> : !asset && "this run"}
        {view && <span className="muted">{isUpstream && !near ? "read through the view" : "through the view"}</span>}
        {view && <AssetLink asset={view} />}
        <Basis link={link} />
      </li>
    );
  }

  return (
    <>
      {lineage.truncated && <p className="note warn">There are more runs than are listed.</p>}
      {!items.length && (
        <p className="muted">
          {isUpstream
            ? "No other run is known to have written what it read."
            : "No other run is known to have read what it wrote."}
        </p>
      )}
      {items.length > 0 && (
        <ShowMoreList items={items} size={20}>
          {(shown) => (
            <ul className="box list linked-runs">
              {shown.map(({ run, distance, links }) => (
                <li key={run.id}>
                  <div className="row">
                    <strong>
                      <JobLink job={jobOf(run)} />
                    </strong>
                    {distance > 1 && <span className="badge">{count(distance, "step")} away</span>}
                    <span className="push">
                      <RunStartLink run={run} />
                    </span>
                  </div>
                  <ShowMoreList items={links} size={5}>
                    {(some) => <ul className="stack small">{some.map(describe)}</ul>}
                  </ShowMoreList>
                </li>
              ))}
            </ul>
          )}
        </ShowMoreList>
      )}
      {hasTimeLinks && (
        <p className="muted small">
          A link by time alone names the last run that had written the asset when the reader began. No dataset version
          confirms it.
        </p>
      )}
      {unwritten.length > 0 && (
        <ShowMoreList items={unwritten} size={5}>
          {(shown) => (
            <div className="note stack">
              No known run had written these inputs by then:
              {shown.map((asset) => (
                <AssetLink key={asset.id} asset={asset} />
              ))}
            </div>
          )}
        </ShowMoreList>
      )}
    </>
  );
}

function Side({ id, direction }: { id: string; direction: Direction }) {
  const route = direction === "upstream" ? "/runs/{id}/upstream" : "/runs/{id}/downstream";
  const params = { id, depth: useDepth(), as_of: useAsOf() };
  const query = useRead(route, params, { keepPrevious: true });
  return (
    <Section
      title={direction === "upstream" ? "Upstream runs" : "Downstream runs"}
      aside={
        Boolean(query.data?.items.length) && <CsvButton route={route} params={params} name={`${direction}-runs`} />
      }
    >
      <Loaded query={query}>{(lineage) => <Items lineage={lineage} />}</Loaded>
    </Section>
  );
}

/** Lists the runs whose data a run read, and the runs that read its data. */
export function LinkedRuns({ run }: { run: Run }) {
  return (
    <>
      <div className="row">
        <DepthSelect />
        <span className="muted">
          Upstream runs wrote what it read. Downstream runs are those to repeat after bad data.
        </span>
      </div>
      <div className="columns">
        <Side id={run.id} direction="upstream" />
        <Side id={run.id} direction="downstream" />
      </div>
    </>
  );
}
