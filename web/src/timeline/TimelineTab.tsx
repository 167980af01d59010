import type { AssetInFull } from "../api/types";
import { EarlierFormulasNote } from "../changes/FormulaHistory";
import { useQueryString } from "../shell/urls";
import { AsOf, useAsOf } from "../ui/AsOf";
import { CsvButton } from "../ui/CsvButton";
import { Empty } from "../ui/Empty";
import { LoadedList } from "../ui/Loaded";
import { Select } from "../ui/Select";
import { KINDS, type Kind } from "./entries";
import { TimelineEntry } from "./TimelineEntry";
import { useTimeline } from "./useTimeline";

/** Shows an asset's schema changes, formula changes, runs and incidents in order of time. */
export function TimelineTab({ asset }: { asset: AssetInFull }) {
  const { field, show = "" } = useQueryString();
  const only = Object.hasOwn(KINDS, show) ? (show as Kind) : undefined;
  const as_of = useAsOf();
  const { timeline, lacksFormulas } = useTimeline(asset.id, field, only);
  const empty = (
    <Empty title={only ? `No ${KINDS[only].toLowerCase()} are known` : "Nothing is known to have happened"}>
      The timeline has the changes to an asset's columns and formulas, the runs that wrote it, and its incidents.
    </Empty>
  );
  return (
    <>
      <div className="row">
        <Select label="Show" name="show" any="Everything" options={Object.entries(KINDS)} />
        <Select label="Field" name="field" any="Changes to any field" options={asset.fields.map(({ name }) => name)} />
        <AsOf />
        <span className="push" />
        {only === "schema" && !field && (
          <CsvButton route="/assets/{id}/schema-changes" params={{ id: asset.id, as_of }} name="schema-changes" />
        )}
        {only === "incidents" && !as_of && (
          <CsvButton route="/incidents" params={{ asset: asset.id }} name="incidents" />
        )}
      </div>
      <LoadedList pages={timeline} empty={empty}>
        {(entries) => (
          <ol className="steps dated" aria-label="Timeline">
            {entries.map((entry) => (
              <TimelineEntry key={entry.key} entry={entry} asset={asset.id} />
            ))}
          </ol>
        )}
      </LoadedList>
      {lacksFormulas && <EarlierFormulasNote />}
    </>
  );
}
