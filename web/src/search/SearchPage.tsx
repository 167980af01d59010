import { Link } from "wouter";
import { buildUrl, useQueryString } from "../shell/urls";
import { AsOf } from "../ui/AsOf";
import { Empty } from "../ui/Empty";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Table } from "../ui/Table";
import { TextFilter } from "../ui/TextFilter";
import { Correction, describeResult, ResultName, resultUrl, useSearchResults } from "./results";

const MAX_RESULTS = 50;
const HINT =
  "Type part of the name of an asset, a field, a job, a datastore or a tag, or a table and its field, as in orders.total.";

// The pages that list every match of some kinds.
const FULL_LISTS = [
  { kinds: ["asset", "field"], page: "assets", label: "All matching assets and fields" },
  { kinds: ["job"], page: "jobs", label: "All matching jobs" },
  { kinds: ["datastore"], page: "datastores", label: "All datastores" },
  { kinds: ["tag"], page: "tags", label: "All tags" },
];

export function SearchPage() {
  const text = useQueryString().q?.trim() ?? "";
  const { query } = useSearchResults(text, MAX_RESULTS);
  return (
    <Page title="Search">
      <div className="row">
        <TextFilter label="Name to find" />
        <AsOf />
      </div>
      {text ? (
        <Loaded query={query}>
          {({ results, more, corrected }) => (
            <>
              {corrected && (
                <p className="note">
                  <Correction to={corrected} />
                </p>
              )}
              {results.length ? (
                <Table
                  rows={results}
                  id={resultUrl}
                  columns={[
                    {
                      title: "Name",
                      cell: (result) => (
                        <Link href={resultUrl(result)} className="plain">
                          <ResultName result={result} />
                        </Link>
                      ),
                    },
                    { title: "Kind", cell: (result) => <span className="muted">{describeResult(result)}</span> },
                  ]}
                />
              ) : (
                <Empty title="Nothing matches">{HINT}</Empty>
              )}
              {FULL_LISTS.filter(({ kinds }) => more.some((kind) => kinds.includes(kind))).map(({ page, label }) => (
                <Link key={page} href={buildUrl([page], { q: corrected ?? text })}>
                  {label}
                </Link>
              ))}
            </>
          )}
        </Loaded>
      ) : (
        <p className="muted">{HINT}</p>
      )}
    </Page>
  );
}
