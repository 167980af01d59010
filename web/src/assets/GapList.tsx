import { useState } from "react";
import { Link } from "wouter";
import type { Gap } from "../api/types";
import { ExcludeDialog } from "../editing/ExcludeDialog";
import { NamedJobLink, SourceName } from "../jobs/JobLink";
import { usePermissions } from "../shell/permissions";
import { Restricted } from "../shell/Restricted";
import { assetUrl, datastoreUrl } from "../shell/urls";
import { useAsOf } from "../ui/AsOf";
import { underscoresToSpaces } from "../ui/format";
import { ShowMoreList } from "../ui/ShowMoreList";
import { GapSql } from "./GapSql";

const MAX_UNFOLDED = 5;

function Origin({ gap: { job, source } }: { gap: Gap }) {
  if (job) return <NamedJobLink {...job} />;
  if (source?.type !== "history") return source && <SourceName source={source} />;
  return <Link href={datastoreUrl(source.name)}>the query history of {source.name}</Link>;
}

/** Lists gaps. `of` is the id of the asset that the user is already looking at. */
export function GapList({ gaps, of, readOnly }: { gaps: Gap[]; of?: string; readOnly?: boolean }) {
  const isCurrent = useAsOf() === undefined && !readOnly;
  const editable = usePermissions().edit && isCurrent;
  const [excluding, setExcluding] = useState<Gap>();
  return (
    <>
      <ShowMoreList items={gaps}>
        {(shown) => (
          <ul className="box list">
            {shown.map((gap) => (
              <li key={gap.id}>
                <div className="row">
                  <span className="badge warn">{underscoresToSpaces(gap.cause)}</span>
                  {gap.asset && gap.asset !== of && (
                    <Link href={assetUrl(gap.asset)}>{gap.asset_name ?? "Its asset"}</Link>
                  )}
                  {gap.source && (
                    <span className="muted prose">
                      from <Origin gap={gap} />
                    </span>
                  )}
                  {editable && (
                    <button
                      type="button"
                      className="link push"
                      aria-haspopup="dialog"
                      onClick={() => setExcluding(gap)}
                    >
                      Exclude
                    </button>
                  )}
                </div>
                <p>{gap.detail}</p>
                <p className="muted">To close it: {gap.remedy}</p>
                {gap.source && <GapSql gap={gap.id} startsOpen={gaps.length <= MAX_UNFOLDED} />}
              </li>
            ))}
          </ul>
        )}
      </ShowMoreList>
      {isCurrent && <Restricted needs="edit" to="add a missing connection, or exclude a gap" />}
      {excluding && (
        <ExcludeDialog what="this gap" order={{ gap: excluding.id }} onClose={() => setExcluding(undefined)} />
      )}
    </>
  );
}
