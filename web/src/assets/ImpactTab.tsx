import type { Params } from "../api/client";
import { useHeldAnswer } from "../api/heldAnswer";
import type { AssetInFull } from "../api/types";
import { useQueryString } from "../shell/urls";
import { AsOf, useAsOf } from "../ui/AsOf";
import { CsvButton } from "../ui/CsvButton";
import { LoadedReport } from "../ui/Loaded";
import { Select } from "../ui/Select";
import { TextFilter } from "../ui/TextFilter";
import { FieldSelect } from "./FieldSelect";
import { ImpactReport, rowsOfImpact } from "./ImpactReport";
import { useImpactFilter } from "./impactFilter";

const ROUTE = "/assets/{id}/impact";

function Answer({ params }: { params: Params<typeof ROUTE> }) {
  const query = useHeldAnswer(ROUTE, params, rowsOfImpact, { keepPrevious: true });
  return <LoadedReport query={query}>{(impact) => <ImpactReport impact={impact} hasTextFilter />}</LoadedReport>;
}

export function ImpactTab({ asset }: { asset: AssetInFull }) {
  const { field, values } = useQueryString();
  const question = { id: asset.id, field, values: values ? true : undefined, as_of: useAsOf() };
  const params = { ...question, ...useImpactFilter() };
  return (
    <>
      <div className="row">
        <FieldSelect asset={asset} />
        <Select label="Follow" name="values" any="Every use" options={[["true", "Only where values go"]]} />
        <AsOf />
        <TextFilter label="Filter by name or owner" />
        <span className="push" />
        <CsvButton route={ROUTE} params={params} name={`impact of ${asset.name}`} />
      </div>
      {/* The table stays while a filter changes, but never stands in for the answer to another question. */}
      <Answer key={JSON.stringify(question)} params={params} />
    </>
  );
}
