import { Link } from "wouter";
import type { Asset, Direction } from "../api/types";
import { assetAddress } from "../shell/address";
import { number } from "../ui/words";
import { MOST_CARDS } from "./openings";

/** Says that an asset has more neighbours on one side than are drawn, and offers the rest. */
export function CrowdedSide(props: { asset: Asset; direction: Direction; shown: number; onMore: () => void }) {
  const { asset, direction, shown, onMore } = props;
  return (
    <p className="note row">
      Showing {number(shown)} of {number(asset[`${direction}_count`])} directly {direction}.
      {shown < MOST_CARDS && (
        <button type="button" className="link" onClick={onMore}>
          Show more
        </button>
      )}
      <Link href={assetAddress(asset.id, {}, direction === "upstream" ? "trace" : "impact")}>List them all</Link>
    </p>
  );
}
