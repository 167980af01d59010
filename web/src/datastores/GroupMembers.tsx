import { useRead } from "../api/queries";
import type { Asset } from "../api/types";
import { AssetName } from "../assets/AssetName";
import { useAsOf } from "../ui/AsOf";
import { count } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { ShowMoreList } from "../ui/ShowMoreList";

export const MAX_ASSETS_PER_GROUP = 20_000;

interface Props {
  datastore: string;
  /** The id of any asset in the group. */
  member: string;
  onlyOwn: boolean;
  onPick: (asset: Asset) => void;
}

/** Lists the assets of one of a datastore's groups, including those that are not drawn. */
export function GroupMembers({ datastore, member, onlyOwn, onPick }: Props) {
  const params = { name: datastore, asset: member, assets_per_group: MAX_ASSETS_PER_GROUP, as_of: useAsOf() };
  return (
    <Loaded query={useRead("/datastores/{name}/groups", params, { live: false })}>
      {({ items: [group] }) => {
        const assets = (group?.graph.assets ?? []).filter((asset) => !onlyOwn || asset.datastore === datastore);
        return (
          <>
            <h2>
              {group?.graph.truncated && "The first "}
              {count(assets.length, "asset")}
              {onlyOwn && ` in ${datastore}`}
            </h2>
            <ShowMoreList items={assets.sort((a, b) => a.name.localeCompare(b.name))}>
              {(shown) => (
                <ul className="box list dense">
                  {shown.map((asset) => (
                    <li key={asset.id}>
                      <button type="button" className="link" onClick={() => onPick(asset)}>
                        <AssetName asset={asset} />
                      </button>
                    </li>
                  ))}
                </ul>
              )}
            </ShowMoreList>
          </>
        );
      }}
    </Loaded>
  );
}
