// The cards and flows of a datastore's map.
import { type Edge, EdgeLabelRenderer, type EdgeProps, type Node, type NodeProps } from "@xyflow/react";
import { ArrowUpRight, Check, ChevronRight, Database, Folder, Globe, LayoutDashboard, Radio } from "lucide-react";
import { createContext, type ReactNode, use } from "react";
import { Link } from "wouter";
import type { DatastoreMap, Direction } from "../api/types";
import { Anomalies } from "../assets/Marks";
import { Chevrons, type Reach } from "../canvas/Chevrons";
import { Corner } from "../canvas/cards";
import type { Point } from "../canvas/layout";
import { datastoreAddress } from "../shell/address";
import { useMay } from "../shell/session";
import { OVER } from "../shell/stacking";
import { classes, count, number } from "../ui/words";
import { footerOf, HOME, type Partner } from "./mapScene";

export interface MapActions {
  select: (card: string) => void;
  reach: (card: string, reach: Reach) => void;
  showMore: (side: Direction) => void;
  register: (namespace: string) => void;
}

export const MapContext = createContext<MapActions | null>(null);
const useMapActions = () => use(MapContext) as MapActions;

const ICONS = { tables: Database, files: Folder, topics: Radio, assets: LayoutDashboard };

function Health({ anomalies }: { anomalies: number }) {
  if (anomalies) return <Anomalies active={anomalies} />;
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
      <Corner />
      {icon}
      <button type="button" className="card-name" title={name} onClick={() => actions.select(id)}>
        <strong>{name}</strong>
      </button>
      {children}
    </div>
  );
}

export function HomeCard({ data: { map } }: NodeProps<Node<{ map: DatastoreMap }>>) {
  const Icon = ICONS[map.holds];
  return (
    <article className="card map-card home" aria-label={map.datastore}>
      <Head id={HOME} name={map.datastore} icon={<Icon className="type-icon" />}>
        <Health anomalies={map.anomalies} />
      </Head>
      <p className="map-kind">This datastore</p>
      <Link className="map-foot" href={datastoreAddress(map.datastore, "lineage")} title="Open all of its lineage">
        <span>
          {number(map.linked)} of {count(map.total, map.holds.slice(0, -1))} {map.total === 1 ? "has" : "have"} lineage
        </span>
        <ChevronRight />
      </Link>
    </article>
  );
}

export function PartnerCard({ data: { partner, home } }: NodeProps<Node<{ partner: Partner; home: string }>>) {
  const { id, card, side, beyond } = partner;
  const actions = useMapActions();
  const may = useMay();
  const name = card.datastore ?? card.namespace;
  const Icon = card.external ? Globe : ICONS[card.holds];
  const footer = footerOf(card, side);
  return (
    <article className={classes("card map-card", card.external && "external")} aria-label={`${name}, ${side}`}>
      <Head id={id} name={name} icon={<Icon className="type-icon" />}>
        {(!card.external || card.anomalies > 0) && <Health anomalies={card.anomalies} />}
        {card.datastore && (
          <Link
            className="icon-button"
            href={datastoreAddress(name)}
            aria-label={`Go to ${name}`}
            title={`Go to ${name}`}
          >
            <ArrowUpRight />
          </Link>
        )}
      </Head>
      <p className="map-kind">
        <span>{card.external ? "Outside Headwater" : card.datastore ? card.namespace : "Published by a tool"}</span>
        {card.external && may.administer && (
          <button type="button" className="link" onClick={() => actions.register(card.namespace)}>
            Register
          </button>
        )}
      </p>
      <Link
        className="map-foot"
        href={datastoreAddress(home, "between", name)}
        state={OVER}
        title={`${footer}. Open the lineage between the two`}
      >
        <span>{footer}</span>
        <ChevronRight />
      </Link>
      <Chevrons name={name} direction={side} {...beyond} onReach={(reach) => actions.reach(id, reach)} />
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

export type FlowData = { path: string; arrow: string; label: Point; connections: number; red: boolean; look: string };

export function FlowWire({ sourceX, sourceY, data }: EdgeProps<Edge<FlowData>>) {
  if (!data) return null;
  const look = classes(data.look, data.red && "red");
  return (
    <g className={`wire flow ${look}`} transform={`translate(${sourceX} ${sourceY})`}>
      <path className="line" d={data.path} />
      <path className="arrow" d={data.arrow} />
      <EdgeLabelRenderer>
        <span
          className={`wire-label ${look}`}
          style={{ left: sourceX + data.label.x, top: sourceY + data.label.y }}
          title={count(data.connections, "connection") + (data.red ? "; one has anomalies at both ends" : "")}
        >
          {number(data.connections)}
        </span>
      </EdgeLabelRenderer>
    </g>
  );
}
