import type { Node, NodeProps } from "@xyflow/react";
import { ChevronDown, ChevronUp, Waypoints } from "lucide-react";
import { memo } from "react";
import { RunDot } from "../activity/RunState";
import { type Asset, type Badges, DIRECTIONS, type Direction } from "../api/types";
import { AssetBadges } from "../assets/AssetBadges";
import { type DistinctName, datastoreOrNamespace } from "../assets/names";
import { CardTitle } from "../canvas/CardTitle";
import { NodeHandles } from "../canvas/cards";
import { ExpandButtons, type SideState } from "../canvas/ExpandButtons";
import { ChangeMark } from "../comparison/ChangeMark";
import type { Change } from "../comparison/differences";
import { PlatformLogo } from "../platforms/PlatformLogo";
import { classes, count, number, underscoresToSpaces } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { FieldRows } from "./FieldRows";
import { useActions } from "./model";
import type { Row } from "./rows";

export type CardData = {
  asset: Asset;
  distinctName: DistinctName;
  badges: Badges | undefined;
  /** How the asset differs between the compared dates. */
  change: Change | undefined;
  /** The number of fields that the asset is known to have. */
  fields: number;
  rows: Row[];
  open: boolean;
  /** Whether the asset is the subject of the view: the page's asset, or an asset of the page's datastore. */
  home: boolean;
  picked: string | undefined;
  sideState: Record<Direction, SideState> | undefined;
  linked: { to: string; count: number } | undefined;
  readOnly: boolean;
};

export const AssetCard = memo(function AssetCard({ data }: NodeProps<Node<CardData>>) {
  const { asset, badges, change, fields, rows, open, sideState, linked } = data;
  const actions = useActions();
  const { where } = data.distinctName;
  const select = () => actions.focus({ card: asset.id });
  const marks = <AssetBadges asset={asset} gaps={badges?.gaps} />;
  const toggle = { "aria-expanded": open, onClick: () => actions.open(asset.id, open ? undefined : "some") };
  const arrow = open ? <ChevronUp /> : <ChevronDown />;
  const className = classes(
    "card",
    data.home && "home",
    asset.external && "external",
    asset.missing && "missing",
    change,
  );
  return (
    <article className={className} aria-label={asset.name}>
      <NodeHandles />
      <div className="card-head">
        <PlatformLogo namespace={asset.namespace} type={asset.type} />
        <span
          className="card-kind"
          title={asset.external ? `External reference in ${asset.namespace}` : datastoreOrNamespace(asset)}
        >
          {underscoresToSpaces(asset.type)} · {datastoreOrNamespace(asset)}
        </span>
        {badges?.gaps || asset.anomalies ? (
          <button type="button" className="card-alerts" onClick={select}>
            {marks}
          </button>
        ) : (
          marks
        )}
      </div>
      <button
        type="button"
        className="card-name"
        aria-label={where ? `${asset.name} (${where})` : asset.name}
        title={asset.name}
        onClick={select}
      >
        <CardTitle name={asset.name} distinct={data.distinctName} />
      </button>
      <div className="card-foot">
        {badges?.last_run && <RunDot run={badges.last_run} />}
        {change && <ChangeMark change={change} />}
        {!linked && (
          <span className="card-toggle">
            {fields ? count(fields, "field") : "Fields"}
            <button type="button" aria-label={`Fields of ${asset.name}`} {...toggle}>
              {arrow}
            </button>
          </span>
        )}
        {data.readOnly && (
          <IconButton
            icon={Waypoints}
            label={`Open the lineage of ${asset.name}`}
            onClick={() => actions.openLineage(asset.id)}
          />
        )}
      </div>
      {linked && (
        <button type="button" className="card-linked" {...toggle}>
          <span>
            {fields ? `${number(linked.count)} of ${count(fields, "field")}` : "No known fields"} linked to {linked.to}
          </span>
          {arrow}
        </button>
      )}
      {rows.length > 0 && <FieldRows card={asset.id} rows={rows} picked={data.picked} />}
      {sideState &&
        DIRECTIONS.map((direction) => (
          <ExpandButtons
            key={direction}
            name={asset.name}
            direction={direction}
            {...sideState[direction]}
            onExpand={(mode) => actions.expand(asset.id, direction, mode)}
          />
        ))}
    </article>
  );
});
