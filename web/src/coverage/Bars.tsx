import { Link } from "wouter";
import type { CoverageCounts } from "../api/types";
import { currentUrlWith } from "../shell/urls";
import { number, percent } from "../ui/format";
import { listUrl } from "./lists";

const KINDS = { fields: "Field lineage", tables: "Table lineage only", none: "No lineage" };

export const BarLegend = () => (
  <span className="row muted small">
    {Object.entries(KINDS).map(([kind, label]) => (
      <span key={kind} className="row">
        <span className={`bar-key ${kind}`} />
        {label}
      </span>
    ))}
  </span>
);

/** A stacked bar for each row, which divides its containers by how much of their lineage is known. */
export function CoverageBars({
  rows,
}: {
  rows: { label: string; filter: Record<string, string>; counts: CoverageCounts }[];
}) {
  return (
    <ul className="box bars">
      {rows.map(({ label, filter, counts }) => {
        const parts = {
          fields: counts.with_field_lineage,
          tables: counts.with_lineage - counts.with_field_lineage,
          none: counts.without_lineage,
        };
        const kinds = (Object.keys(KINDS) as (keyof typeof KINDS)[]).filter((kind) => parts[kind] > 0);
        const told = kinds.map((kind) => `${KINDS[kind]}: ${number(parts[kind])}`);
        return (
          <li key={label}>
            <Link href={currentUrlWith(filter)}>{label}</Link>
            <span className="bar" role="img" aria-label={told.join(", ") || "No containers"}>
              {kinds.map((kind, index) => (
                <span key={kind} className={kind} style={{ flexGrow: parts[kind] }} title={told[index]} />
              ))}
            </span>
            <span>
              <Link href={listUrl("with_lineage", filter)} title="List those with lineage">
                {percent(counts.table_coverage)}
              </Link>{" "}
              <Link href={listUrl("containers", filter)} className="plain" title="List them all">
                of {number(counts.containers)}
              </Link>
            </span>
          </li>
        );
      })}
    </ul>
  );
}

export function CountBars({ rows }: { rows: { label: string; href: string; count: number }[] }) {
  const most = Math.max(...rows.map((row) => row.count));
  return (
    <ul className="box bars">
      {rows.map(({ label, href, count }) => (
        <li key={label}>
          <Link href={href}>{label}</Link>
          <span className="bar">
            <span className="gaps" style={{ width: `${(100 * count) / most}%` }} />
          </span>
          <Link href={href} className="plain" tabIndex={-1}>
            {number(count)}
          </Link>
        </li>
      ))}
    </ul>
  );
}
