import { LineSample } from "../canvas/Legend";
import { useActions, type VisibleGraph } from "../lineage/model";
import { count } from "../ui/format";
import { ChangeMark } from "./ChangeMark";
import { CHANGES, type Comparison, drawnDifferences } from "./differences";
import { dayOf } from "./period";

export const DIFFERENCES_LIST = "differences";

/** The legend of a comparison, with a count of the differences that opens their list. */
export function ComparisonNote({ comparison, visibleGraph }: { comparison: Comparison; visibleGraph: VisibleGraph }) {
  const actions = useActions();
  const { period, pending, error } = comparison;
  const { assets, connections } = drawnDifferences(comparison, visibleGraph);
  const differing = [
    connections.length > 0 && count(connections.length, "connection"),
    assets.length > 0 && count(assets.length, "asset"),
  ].filter(Boolean);
  const isKnown = !pending && !error && visibleGraph.assets.size > 0;
  return (
    <div className="note row comparison">
      <strong>
        From {dayOf(period.since)} to {dayOf(period.until)}
      </strong>
      {isKnown && !differing.length && <span>Nothing that is drawn differs.</span>}
      {isKnown && differing.length > 0 && (
        <button type="button" className="link" onClick={() => actions.focus({ list: DIFFERENCES_LIST })}>
          {differing.join(" and ")} {assets.length + connections.length === 1 ? "differs" : "differ"}
        </button>
      )}
      <ul className="row" aria-label="Marks of the comparison">
        {CHANGES.map((change) => (
          <li key={change} className="row">
            <LineSample edge={change} />
            <ChangeMark change={change} />
          </li>
        ))}
      </ul>
    </div>
  );
}
