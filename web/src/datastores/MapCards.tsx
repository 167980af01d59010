// The node and edge components of a datastore's map.
import { type Edge, EdgeLabelRenderer, type EdgeProps, type Node, type NodeProps } from "@xyflow/react";
import { ArrowUpRight, Check, ChevronRight, TriangleAlert } from "lucide-react";
import { createContext, type ReactNode, use } from "react";
import { Link } from "wouter";
import { useRead } from "../api/queries";
import type { Card, DatastoreMap, Direction } from "../api/types";
import { Anomalies } from "../assets/AssetBadges";
import { NodeHandles } from "../canvas/cards";
import { ExpandButtons, type ExpandMode } from "../canvas/ExpandButtons";
import type { Point } from "../canvas/layout";
import { PlatformLogo } from "../platforms/PlatformLogo";
import { paramChange } from "../shell/params";
import { usePermissions } from "../shell/permissions";
import { datastoreUrl } from "../shell/urls";
import { classes, count, number } from "../ui/format";
import { IS_NAMESPACE, useViewUrl } from "./mapState";
import { footerOf, HOME, type Partner } from "./visibleMap";

export interface MapActions {
  /** Selects a node, or else a flow. */
  select: (card?: string, flow?: string) => void;
  expand: (card: string, mode: ExpandMode) => void;
  showMore: (side: Direction) => void;
  register: (namespace: string) => void;
}

export const MapContext = createContext<MapActions | null>(null);
const useMapActions = () => use(MapContext) as MapActions;

/** The type of asset whose icon stands for a platform that has no logo. */
const ICON_TYPES = { tables: "datastore", files: "folder", topics: "topic", assets: "dashboard" };

/** Returns the view, and its query, that shows the lineage between a map's datastore and one of its cards. */
export const betweenView = ({ datastore, namespace }: Card): [string[], Record<string, string | undefined>] => [
  ["between", datastore ?? namespace],
  paramChange(IS_NAMESPACE, datastore === null),
];

function Health({ id, anomalies }: { id: string; anomalies: number }) {
  const actions = useMapActions();
  if (anomalies) {
    return (
      <button type="button" className="card-alerts" onClick={() => actions.select(id)}>
        <Anomalies active={anomalies} />
      </button>
    );
  }
  return (
    <span className="badge good" role="img" aria-label="No anomalies" title="No active anomalies">
      <Check />
    </span>
  );
}

function Head({ id, name, icon, children }: { id: string; name: string; icon: ReactNode; children: ReactNode }) {
  const actions = useMapActions();
  return (
    <div className="map-head">
      <NodeHandles />
      {icon}
      <button type="button" className="card-name" title={name} onClick={() => actions.select(id)}>
        <strong>{name}</strong>
      </button>
      {children}
    </div>
  );
}

export function HomeCard({ data: { map } }: NodeProps<Node<{ map: DatastoreMap }>>) {
  const viewUrl = useViewUrl(map.datastore);
  const namespaces = useRead("/datastores/{name}", { name: map.datastore }).data?.namespaces ?? [];
  return (
    <article className="card map-card home" aria-label={map.datastore}>
      <Head id={HOME} name={map.datastore} icon={<PlatformLogo namespace={namespaces} type={ICON_TYPES[map.holds]} />}>
        <Health id={HOME} anomalies={map.anomalies} />
      </Head>
      <p className="map-kind">This datastore</p>
      <Link className="map-foot" href={viewUrl(["lineage"])} title="Open all of its lineage">
        <span>
          {number(map.linked)} of {count(map.total, map.holds.slice(0, -1))} {map.total === 1 ? "has" : "have"} lineage
        </span>
        <ChevronRight />
      </Link>
    </article>
  );
}

export function PartnerCard({ data: { partner, home } }: NodeProps<Node<{ partner: Partner; home: string }>>) {
  const { id, card, side, sideState } = partner;
  const actions = useMapActions();
  const permissions = usePermissions();
  const name = card.datastore ?? card.namespace;
  const viewUrl = useViewUrl(home);
  const footer = footerOf(card, side);
  return (
    <article className={classes("card map-card", card.external && "external")} aria-label={`${name}, ${side}`}>
      <Head
        id={id}
        name={name}
        icon={<PlatformLogo namespace={card.namespace} type={card.external ? "namespace" : ICON_TYPES[card.holds]} />}
      >
        {(!card.external || card.anomalies > 0) && <Health id={id} anomalies={card.anomalies} />}
        {card.datastore && (
          <Link className="icon-button" href={datastoreUrl(name)} aria-label={`Go to ${name}`} title={`Go to ${name}`}>
            <ArrowUpRight />
          </Link>
        )}
      </Head>
      <p className="map-kind">
        <span>{card.external ? "Outside Headwater" : card.datastore ? card.namespace : "Published by a tool"}</span>
        {card.external && permissions.administer && (
          <button type="button" className="link" onClick={() => actions.register(card.namespace)}>
            Register
          </button>
        )}
      </p>
      <Link
        className="map-foot"
        href={viewUrl(...betweenView(card))}
        title={`${footer}. Open the lineage between the two`}
      >
        <span>{footer}</span>
        <ChevronRight />
      </Link>
      <ExpandButtons name={name} direction={side} {...sideState} onExpand={(mode) => actions.expand(id, mode)} />
    </article>
  );
}

export function MoreCard({ data: { side, more } }: NodeProps<Node<{ side: Direction; more: number }>>) {
  const actions = useMapActions();
  return (
    <button type="button" className="button map-more" onClick={() => actions.showMore(side)}>
      + {number(more)} more
    </button>
  );
}

export type FlowData = {
  name: string;
  path: string;
  arrow: string;
  label: Point;
  connections: number;
  red: boolean;
  className: string;
};

export function FlowEdge({ id, sourceX, sourceY, data }: EdgeProps<Edge<FlowData>>) {
  const actions = useMapActions();
  if (!data) return null;
  const className = classes(data.className, data.red && "red");
  const summary = `${count(data.connections, "connection")} from ${data.name}`;
  const label = data.red ? `${summary}, with anomalies at both ends of at least one` : summary;
  return (
    <g className={`edge flow ${className}`} transform={`translate(${sourceX} ${sourceY})`}>
      <path className="hit" d={data.path} />
      <path className="line" d={data.path} />
      <path className="arrow" d={data.arrow} />
      <EdgeLabelRenderer>
        <button
          type="button"
          className={`edge-label flow ${className}`}
          style={{ left: sourceX + data.label.x, top: sourceY + data.label.y }}
          aria-label={label}
          title={label}
          onClick={() => actions.select(undefined, id)}
        >
          {number(data.connections)}
          {data.red && <TriangleAlert />}
        </button>
      </EdgeLabelRenderer>
    </g>
  );
}
