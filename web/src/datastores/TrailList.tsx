import { ArrowRight } from "lucide-react";
import { useMemo } from "react";
import type { Graph } from "../api/types";
import { classes } from "../ui/format";
import { placeName } from "./places";
import { trailsBetween } from "./trails";

const MAX_TRAILS = 40;
const TRAILS_IN_TOOLBAR = 3;

/** Finds the trails in both directions. A comparison's graph joins two dates, so pass the graph of only one. */
export function useTrails(graph: Graph, home: string, other: string) {
  return useMemo(() => {
    const ways = [trailsBetween(graph, home, other, MAX_TRAILS), trailsBetween(graph, other, home, MAX_TRAILS)];
    const trails = ways.flatMap((way) => way.trails).sort((a, b) => a.length - b.length);
    return { home, trails, truncated: graph.truncated || ways.some((way) => way.truncated) };
  }, [graph, home, other]);
}

type Props = ReturnType<typeof useTrails>;

const Trail = ({ trail, home }: { trail: string[]; home: string }) => (
  <ol className="trail" aria-label="The flow of data">
    {trail.map((place, index) => (
      <li key={index}>
        {index > 0 && <ArrowRight />}
        <span className={classes("badge", place === home && "accent", place.startsWith("namespace:") && "dashed")}>
          {placeName(place)}
        </span>
      </li>
    ))}
  </ol>
);

/** Shows the shortest trails, and a count of the others that opens the whole list. */
export function ShortestTrails({ home, trails, truncated, onMore }: Props & { onMore: () => void }) {
  const more = trails.length - TRAILS_IN_TOOLBAR;
  return (
    <div className="trails">
      {trails.slice(0, TRAILS_IN_TOOLBAR).map((trail) => (
        <Trail key={trail.join()} trail={trail} home={home} />
      ))}
      {more > 0 && (
        <button type="button" className="link" onClick={onMore}>
          {more}
          {truncated && "+"} more {more === 1 && !truncated ? "route" : "routes"}
        </button>
      )}
    </div>
  );
}

export const TrailList = ({ home, trails, truncated }: Props) => (
  <>
    {trails.map((trail) => (
      <Trail key={trail.join()} trail={trail} home={home} />
    ))}
    {truncated && <p className="muted">There may be more routes than these.</p>}
  </>
);
