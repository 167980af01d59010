import { Link } from "wouter";
import { usePages, useRead } from "../api/queries";
import type { Asset } from "../api/types";
import { AssetFacts } from "../assets/AssetFacts";
import { AssetName } from "../assets/AssetName";
import { GapList } from "../assets/GapList";
import { Marks } from "../assets/Marks";
import { RegisterButton } from "../datastores/RegisterButton";
import { assetAddress } from "../shell/address";
import { Loaded, LoadedList } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { ConnectButtons } from "./ConnectButtons";
import { useActions } from "./model";

export function AssetPanel({ asset, readOnly }: { asset: Asset; readOnly: boolean }) {
  const actions = useActions();
  const full = useRead("/assets/{id}", { id: asset.id });
  const gaps = usePages("/gaps", { asset: asset.id });
  return (
    <>
      <h2>
        <AssetName asset={asset} />
      </h2>
      <Marks asset={asset} />
      <div className="row">
        <Link className="button" href={assetAddress(asset.id)}>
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
      <Loaded query={full}>{(one) => <AssetFacts asset={one} />}</Loaded>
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
