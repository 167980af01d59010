import { ArrowLeft } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { Link } from "wouter";
import { useRead } from "../api/queries";
import { AssetBadges } from "../assets/AssetBadges";
import { AssetName } from "../assets/AssetName";
import { COMPARE } from "../comparison/period";
import { AssetLineage, LINEAGE_QUERY } from "../lineage/AssetLineage";
import type { Focus } from "../lineage/model";
import { assetUrl, currentUrlWith, navigate, returnTo, useQueryString } from "../shell/urls";
import { useEscape } from "../ui/escape";
import { Loaded } from "../ui/Loaded";

const NO_OVERLAY = Object.fromEntries(["asset", ...LINEAGE_QUERY].map((name) => [name, null]));

export const openLineage = (asset: string, focus: Focus = {}) =>
  navigate(currentUrlWith({ ...NO_OVERLAY, asset, ...focus }));

const close = () => returnTo(currentUrlWith(NO_OVERLAY));

/** Shows one container's editable lineage in an overlay above the datastore's read-only views. */
export function LineageOverlay({ id, under }: { id: string; under: string }) {
  const query = useRead("/assets/{id}", { id });
  const address = useQueryString();
  const ownState = Object.fromEntries([...LINEAGE_QUERY, COMPARE.name].map((name) => [name, address[name]]));
  // The first render comes before the view below turns inert, which takes the focus from it.
  const [opener] = useState(document.activeElement);
  const back = useRef<HTMLButtonElement>(null);
  useEscape("overlay", close);
  useEffect(() => {
    back.current?.focus();
    return () => {
      if (opener instanceof HTMLElement) opener.focus({ preventScroll: true });
    };
  }, [opener]);
  return (
    <div className="overlay">
      <div className="box fill" role="dialog" aria-label="An asset's lineage">
        <header className="page-head row">
          <button ref={back} type="button" className="button" onClick={close}>
            <ArrowLeft /> Back to {under} <kbd>Esc</kbd>
          </button>
          {query.data && (
            <>
              <h2>
                <AssetName asset={query.data} />
              </h2>
              <AssetBadges asset={query.data} />
            </>
          )}
          <Link className="push" href={assetUrl(id, ownState)}>
            Open its page
          </Link>
        </header>
        <Loaded query={query}>{(asset) => <AssetLineage asset={asset} layer="overlay selection" />}</Loaded>
      </div>
    </div>
  );
}
