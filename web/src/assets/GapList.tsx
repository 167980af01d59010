import { useState } from "react";
import { Link } from "wouter";
import type { Gap } from "../api/types";
import { ExcludeDialog } from "../editing/ExcludeDialog";
import { assetAddress } from "../shell/address";
import { useMay } from "../shell/session";
import { InParts } from "../ui/InParts";
import { spaced } from "../ui/words";

/** `of` is the asset that the reader is already looking at. */
export function GapList({ gaps, of, readOnly }: { gaps: Gap[]; of?: string; readOnly?: boolean }) {
  const editable = useMay().edit && !readOnly;
  const [excluding, setExcluding] = useState<Gap>();
  return (
    <InParts items={gaps}>
      {(shown) => (
        <ul className="box list">
          {shown.map((gap) => (
            <li key={gap.id}>
              <div className="row">
                <span className="badge warn">{spaced(gap.cause)}</span>
                {gap.asset && gap.asset !== of && (
                  <Link href={assetAddress(gap.asset)}>{gap.asset_name ?? "Its asset"}</Link>
                )}
                {!gap.asset && <span>{gap.job?.name ?? gap.source?.name}</span>}
                {editable && (
                  <button type="button" className="link push" onClick={() => setExcluding(gap)}>
                    Exclude
                  </button>
                )}
              </div>
              <p>{gap.detail}</p>
              <p className="muted">To close it: {gap.remedy}</p>
            </li>
          ))}
          {excluding && (
            <ExcludeDialog what="this gap" order={{ gap: excluding.id }} onClose={() => setExcluding(undefined)} />
          )}
        </ul>
      )}
    </InParts>
  );
}
