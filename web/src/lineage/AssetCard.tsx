import type { Node, NodeProps } from "@xyflow/react";
import { ChevronDown, ChevronUp, Waypoints } from "lucide-react";
import { memo } from "react";
import { RunDot } from "../activity/RunState";
import { type Asset, type Badges, DIRECTIONS, type Direction } from "../api/types";
import { Marks } from "../assets/Marks";
import { nameParts, placeOf } from "../assets/names";
import { TypeIcon } from "../assets/TypeIcon";
import { type Beyond, Chevrons } from "../canvas/Chevrons";
import { Corner } from "../canvas/cards";
import { IconButton } from "../ui/IconButton";
import { classes, count, number, spaced } from "../ui/words";
import { FieldRows } from "./FieldRows";
import { useActions } from "./model";
import type { Row } from "./rows";

export type CardData = {
  asset: Asset;
  badges: Badges | undefined;
  /** How many fields it is known to have. */
  fields: number;
  rows: Row[];
  open: boolean;
  /** It is what the view is about: the page's asset, or one of the datastore's own. */
  home: boolean;
  picked: string | undefined;
  beyond: Record<Direction, Beyond> | undefined;
  linked: { to: string; count: number } | undefined;
  readOnly: boolean;
};

export const AssetCard = memo(function AssetCard({ data }: NodeProps<Node<CardData>>) {
  const { asset, badges, fields, rows, open, beyond, linked } = data;
  const actions = useActions();
  const { qualifier, leaf } = nameParts(asset);
  const toggle = { "aria-expanded": open, onClick: () => actions.open(asset.id, open ? undefined : "some") };
  const arrow = open ? <ChevronUp /> : <ChevronDown />;
  const look = classes("card", data.home && "home", asset.external && "external", asset.missing && "missing");
  return (
    <article className={look} aria-label={asset.name}>
      <Corner />
      <div className="card-head">
        <TypeIcon type={asset.type} />
        <span
          className="card-kind"
          title={asset.external ? `External reference in ${asset.namespace}` : placeOf(asset)}
        >
          {spaced(asset.type)} · {placeOf(asset)}
        </span>
        <Marks asset={asset} gaps={badges?.gaps} />
      </div>
      <button
        type="button"
        className="card-name"
        aria-label={asset.name}
        title={asset.name}
        onClick={() => actions.focus({ card: asset.id })}
      >
        <span className="qualifier">{qualifier}</span>
        <strong>{leaf}</strong>
      </button>
      <div className="card-foot">
        {badges?.last_run && <RunDot run={badges.last_run} />}
        {!linked && (
          <button type="button" className="card-toggle" aria-label={`Fields of ${asset.name}`} {...toggle}>
            {fields ? count(fields, "field") : "Fields"}
            {arrow}
          </button>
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
      {beyond &&
        DIRECTIONS.map((direction) => (
          <Chevrons
            key={direction}
            name={asset.name}
            direction={direction}
            {...beyond[direction]}
            onReach={(reach) => actions.reach(asset.id, direction, reach)}
          />
        ))}
    </article>
  );
});
