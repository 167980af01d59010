// The side panel of a map, which lists what a card or a flow counts.
import { Link } from "wouter";
import { usePages } from "../api/queries";
import type { Asset, DatastoreMap } from "../api/types";
import { AssetName, ShortName } from "../assets/AssetName";
import { SidePanel } from "../canvas/SidePanel";
import { PlatformLogo } from "../platforms/PlatformLogo";
import { datastoreUrl } from "../shell/urls";
import { useAsOf } from "../ui/AsOf";
import { count } from "../ui/format";
import { LoadedList } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { openLineage } from "./LineageOverlay";
import { betweenView } from "./MapCards";
import { useViewUrl } from "./mapState";
import { placeName } from "./places";
import { RegisterButton } from "./RegisterButton";
import { MAP_DEPTH } from "./useMap";
import { type Flow, footerOf, HOME, partnerOf } from "./visibleMap";

const useListParams = (map: DatastoreMap) => ({ name: map.datastore, depth: MAP_DEPTH, as_of: useAsOf(), limit: 100 });

function AnomalyList({ map, card }: { map: DatastoreMap; card: string }) {
  const params = { ...useListParams(map), card };
  const pages = usePages("/datastores/{name}/map/anomalies", params, { keyOf: (item) => item.asset.id });
  const none = card === map.id ? "None of its checks is failing." : "No check is failing at the ends of its flows.";
  return (
    <Section title="Anomalies">
      <LoadedList pages={pages} empty={<p className="muted">{none}</p>}>
        {(items) => (
          <ul className="box list dense">
            {items.map(({ asset, anomalies }) => (
              <li key={asset.id} className="stack">
                <button type="button" className="link" onClick={() => openLineage(asset.id, { card: asset.id })}>
                  <AssetName asset={asset} />
                </button>
                <div className="row indented">
                  {anomalies.map(({ name, field }, index) => (
                    <span key={index} className="badge bad">
                      {field ? `${name} on ${field}` : name}
                    </span>
                  ))}
                </div>
              </li>
            ))}
          </ul>
        )}
      </LoadedList>
    </Section>
  );
}

function PartnerPanel({ map, card, side }: { map: DatastoreMap } & NonNullable<ReturnType<typeof partnerOf>>) {
  const viewUrl = useViewUrl(map.datastore);
  return (
    <>
      <h2 className="asset-name">
        <PlatformLogo namespace={card.namespace} type={card.datastore ? "datastore" : "namespace"} />
        {placeName(card.id)}
      </h2>
      <p>{footerOf(card, side)}.</p>
      <div className="row">
        <Link className="button" href={viewUrl(...betweenView(card))}>
          Lineage between the two
        </Link>
        {card.datastore && (
          <Link className="button" href={datastoreUrl(card.datastore)}>
            Open its map
          </Link>
        )}
        {card.external && <RegisterButton from={{ namespace: card.namespace }} />}
      </div>
      <AnomalyList map={map} card={card.id} />
    </>
  );
}

function FlowPanel({ map, flow: { side, ends, connections } }: { map: DatastoreMap; flow: Flow }) {
  const pages = usePages("/datastores/{name}/map/connections", { ...useListParams(map), side, ...ends });
  const name = (asset: Asset) => (
    <span title={asset.name}>
      <ShortName asset={asset} />
    </span>
  );
  return (
    <>
      <h2>
        {placeName(ends.upstream)} → {placeName(ends.downstream)}
      </h2>
      <Section title={count(connections, "connection")}>
        <LoadedList pages={pages} empty={null}>
          {(items) => (
            <ul className="box list dense">
              {items.map(({ id, upstream, downstream, red }) => (
                <li key={id}>
                  <div className="row">
                    <button
                      type="button"
                      className="link"
                      onClick={() => openLineage(downstream.id, { connection: id })}
                    >
                      {name(upstream)} → {name(downstream)}
                    </button>
                    {red && <span className="badge bad">anomalies at both ends</span>}
                  </div>
                </li>
              ))}
            </ul>
          )}
        </LoadedList>
      </Section>
    </>
  );
}

interface Props {
  map: DatastoreMap;
  selected: string | undefined;
  flow: Flow | undefined;
  onClose: () => void;
}

export function MapPanel({ map, selected, flow, onClose }: Props) {
  const partner = partnerOf(map, selected);
  const title = flow ? "Flow" : selected === HOME ? "This datastore" : partner && `${partner.side} system`;
  return (
    <SidePanel title={title} subject={flow?.id ?? selected} onClose={onClose}>
      {flow && <FlowPanel map={map} flow={flow} />}
      {!flow && partner && <PartnerPanel map={map} {...partner} />}
      {!flow && selected === HOME && <AnomalyList map={map} card={map.id} />}
    </SidePanel>
  );
}
