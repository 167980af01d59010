import { Link } from "wouter";
import type { Asset, Direction } from "../api/types";
import { assetUrl } from "../shell/urls";
import { number } from "../ui/format";
import { MAX_CARDS } from "./expansions";

/** Tells the user that only some of an asset's neighbours on one side are shown, and offers to show more. */
export function TruncatedSideNote(props: { asset: Asset; direction: Direction; shown: number; onMore: () => void }) {
  const { asset, direction, shown, onMore } = props;
  return (
    <p className="note row prose">
      Showing {number(shown)} of {number(asset[`${direction}_count`])} directly {direction}.
      {shown < MAX_CARDS && (
        <button type="button" className="link" onClick={onMore}>
          Show more
        </button>
      )}
      <Link href={assetUrl(asset.id, {}, direction === "upstream" ? "trace" : "impact")}>List them all</Link>
    </p>
  );
}
