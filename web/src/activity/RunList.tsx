import { usePages } from "../api/queries";
import type { Run } from "../api/types";
import { useQueryString } from "../shell/urls";
import { AsOf, useAsOf } from "../ui/AsOf";
import { DayRange, useDayRange } from "../ui/DayRange";
import { Empty } from "../ui/Empty";
import { FilterChip } from "../ui/FilterChip";
import { LoadedList } from "../ui/Loaded";
import { RunChart } from "./RunChart";
import { StateSelect } from "./RunState";
import { RunTable } from "./RunTable";
import { SetupInstructions } from "./SetupInstructions";

/** Lists the latest runs, or those of one job, or those that read or wrote one asset. */
export function RunList({ asset, jobId }: { asset?: string; jobId?: string }) {
  const { state, namespace, job, parent } = useQueryString();
  const filters = {
    state: state as Run["state"],
    namespace,
    job,
    parent,
    ...useDayRange(),
    as_of: useAsOf(),
  };
  const pages = usePages("/runs", { ...filters, asset, job_id: jobId, limit: 50 }, { keepPrevious: true });
  let empty = <SetupInstructions title="No run has been reported yet" />;
  if (Object.values(filters).some(Boolean)) empty = <Empty title="No run matches" />;
  else if (jobId) empty = <Empty title="This job has reported no run" />;
  else if (asset)
    empty = <Empty title="No run has read or written this asset">Runs arrive as OpenLineage events.</Empty>;
  return (
    <>
      <div className="row">
        <StateSelect />
        <DayRange title="The day on which a run began, in UTC" />
        <FilterChip text={job ?? namespace} clears={["job", "namespace"]} />
        <FilterChip text={parent && "Under one parent run"} clears={["parent"]} />
        {!jobId && filters.as_of && <AsOf />}
      </div>
      <LoadedList pages={pages} empty={empty}>
        {(runs) => (
          <>
            {jobId && <RunChart runs={runs} />}
            <RunTable runs={runs} asset={asset} />
          </>
        )}
      </LoadedList>
    </>
  );
}
