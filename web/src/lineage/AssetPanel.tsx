import { Link } from "wouter";
import { usePages, useRead } from "../api/queries";
import type { Asset } from "../api/types";
import { AssetBadges } from "../assets/AssetBadges";
import { AssetName } from "../assets/AssetName";
import { AssetProperties } from "../assets/AssetProperties";
import { GapList } from "../assets/GapList";
import { AssetDifferences } from "../comparison/DifferencePanels";
import { type Comparison, dateOf } from "../comparison/differences";
import { COMPARE } from "../comparison/period";
import { RegisterButton } from "../datastores/RegisterButton";
import { useParam } from "../shell/params";
import { assetUrl } from "../shell/urls";
import { useAsOf } from "../ui/AsOf";
import { Loaded, LoadedList } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { ConnectButtons } from "./ConnectButtons";
import { useActions } from "./model";

export function AssetPanel(props: { asset: Asset; comparison: Comparison | undefined; readOnly: boolean }) {
  const { asset, comparison, readOnly } = props;
  const actions = useActions();
  const [compare] = useParam(COMPARE);
  const as_of = dateOf(comparison?.assets.get(asset.id)?.change, comparison, useAsOf());
  const full = useRead("/assets/{id}", { id: asset.id, as_of });
  const gaps = usePages("/gaps", { asset: asset.id, as_of });
  return (
    <>
      <h2>
        <AssetName asset={asset} />
      </h2>
      <AssetBadges asset={asset} />
      <div className="row">
        <Link className="button" href={assetUrl(asset.id, { compare })}>
          Open its page
        </Link>
        {readOnly && (
          <button type="button" className="button" onClick={() => actions.openLineage(asset.id)}>
            Open its lineage here
          </button>
        )}
        {asset.external && <RegisterButton from={asset} />}
      </div>
      {!readOnly && <ConnectButtons asset={asset} />}
      {comparison && <AssetDifferences comparison={comparison} asset={asset.id} />}
      <Loaded query={full}>{(details) => <AssetProperties asset={details} />}</Loaded>
      <LoadedList pages={gaps} empty={null}>
        {(items) => (
          <Section title="Gaps">
            <GapList gaps={items} of={asset.id} readOnly={readOnly} />
          </Section>
        )}
      </LoadedList>
    </>
  );
}
