export interface LegendEntry {
  name: string;
  meaning: string;
  /** The classes of a line that has this meaning. Without them, the sample is a dashed card. */
  sample?: { edge?: string; line?: string };
}

export const LineSample = ({ edge = "", line = "line" }: NonNullable<LegendEntry["sample"]>) => (
  <svg width="32" height="10" className={`edge ${edge}`} aria-hidden="true">
    <path className={line} d="M1 5H31" />
  </svg>
);

export const EXTERNAL_ENTRY: LegendEntry = { name: "external", meaning: "In no registered datastore" };

export const Legend = ({ entries }: { entries: LegendEntry[] }) => (
  <details className="box legend">
    <summary>Legend</summary>
    <ul>
      {entries.map(({ name, meaning, sample }) => (
        <li key={name}>
          {sample ? <LineSample {...sample} /> : <span className="swatch" />}
          <strong>{name}</strong>
          <span className="muted">{meaning}</span>
        </li>
      ))}
    </ul>
  </details>
);
