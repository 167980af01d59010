import { useRead } from "../api/queries";
import type { AssetInFull } from "../api/types";
import { useParam } from "../shell/params";
import { useQueryString } from "../shell/urls";
import { AsOf, useAsOf } from "../ui/AsOf";
import { CsvButton } from "../ui/CsvButton";
import { Loaded } from "../ui/Loaded";
import { Select } from "../ui/Select";
import { TextFilter } from "../ui/TextFilter";
import { FieldSelect } from "./FieldSelect";
import { ImpactReport } from "./ImpactReport";
import { SUBSET } from "./impactFilter";

export function ImpactTab({ asset }: { asset: AssetInFull }) {
  const { field, q, values } = useQueryString();
  const [subset] = useParam(SUBSET);
  const params = { id: asset.id, field, values: values ? true : undefined, as_of: useAsOf() };
  const impact = useRead("/assets/{id}/impact", params);
  return (
    <>
      <div className="row">
        <FieldSelect asset={asset} />
        <Select label="Follow" name="values" any="Every use" options={[["true", "Only where values go"]]} />
        <AsOf />
        <TextFilter label="Filter by name or owner" />
        <span className="push" />
        <CsvButton
          route="/assets/{id}/impact"
          params={{ ...params, q, only: subset || undefined }}
          name={`impact of ${asset.name}`}
        />
      </div>
      <Loaded query={impact}>{(answer) => <ImpactReport impact={answer} filter={q} />}</Loaded>
    </>
  );
}
