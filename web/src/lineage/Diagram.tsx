import type { UseQueryResult } from "@tanstack/react-query";
import { type ReactNode, useMemo, useState } from "react";
import type { Graph } from "../api/types";
import { useSteady } from "../canvas/actions";
import { Canvas } from "../canvas/Canvas";
import type { Point } from "../canvas/layout";
import type { Aim } from "../canvas/useCamera";
import { useLayouts } from "../canvas/useLayouts";
import { type Layer, useEscape } from "../ui/escape";
import { AssetCard } from "./AssetCard";
import { GroupBox } from "./GroupBox";
import { Inspector } from "./Inspector";
import { Legend } from "./Legend";
import { fieldLight, type Light } from "./light";
import { type Actions, ActionsContext, type Drawn, type Focus, type Part } from "./model";
import { cardSize, planOf, sceneOf } from "./scene";
import { type Dressing, useCards } from "./useCards";
import { Wire } from "./Wire";

const NODE_TYPES = { asset: AssetCard, box: GroupBox };
const EDGE_TYPES = { wire: Wire };
const nothing = () => {};

interface Props extends Partial<Pick<Actions, "reach" | "showMore">> {
  name: string;
  parts: Part[];
  drawn: Drawn;
  dressing: Dressing;
  focus: Focus;
  onFocus: (focus: Focus) => void;
  /** The path of the field in focus. */
  path: UseQueryResult<Graph>;
  /** What is lit while no field is. */
  light?: Light;
  aim: Omit<Aim, "among" | "selected">;
  error: Error | null;
  notes?: ReactNode;
  layer?: Layer;
  /** Given by views that are read-only, which leave editing to an asset's own lineage. */
  openLineage?: Actions["openLineage"];
}

/** Assets and their connections on a canvas, with a panel beside it for whatever is chosen. */
export function Diagram(props: Props) {
  const { parts, drawn, dressing, focus, onFocus, path, aim, openLineage } = props;
  const [opened, setOpened] = useState(new Map<string, "some" | "all">());
  const [moved, setMoved] = useState(new Map<string, Point>());
  const readOnly = openLineage !== undefined;

  const card = useMemo(() => cardSize(dressing.linked !== undefined), [dressing.linked]);
  const plans = useMemo(() => new Map(parts.map((part) => [part.id, planOf(part, card)])), [parts, card]);
  const { layouts, current, error } = useLayouts(plans);
  const byField = useMemo(
    () => (path.data && focus.card && focus.field ? fieldLight(path.data, focus.card, focus.field) : undefined),
    [path.data, focus.card, focus.field],
  );
  const light = byField ?? props.light;
  const { cards, error: cardError } = useCards(drawn, opened, light, focus, dressing, readOnly);
  const scene = useMemo(
    () => sceneOf({ parts, drawn, layouts: layouts ?? new Map(), card, cards, light, focus, moved }),
    [parts, drawn, layouts, card, cards, light, focus, moved],
  );

  const actions = useSteady<Actions>({
    focus: onFocus,
    showConnection: (connection) => onFocus(focus.field ? { ...focus, connection } : { connection }),
    open(id, how) {
      const next = new Map(opened);
      if (how) next.set(id, how);
      else next.delete(id);
      setOpened(next);
    },
    reach: props.reach ?? nothing,
    showMore: props.showMore ?? nothing,
    openLineage: openLineage ?? nothing,
  });
  const close = () => onFocus(focus.connection ? { ...focus, connection: undefined } : {});
  useEscape(props.layer ?? "selection", close, Boolean(focus.card ?? focus.connection));
  const pointer = useSteady({
    onPaneClick: () => onFocus({}),
    onEdgeClick: (_: unknown, edge: { id: string }) => actions.showConnection(edge.id),
    onNodeDrag: (_: unknown, box: { id: string; position: Point }) =>
      setMoved(new Map(moved).set(box.id, box.position)),
  });

  // A field's path is framed when it is picked. Putting the field down leaves the camera where it is.
  const settled = current && aim.scene !== null && !path.isLoading;
  const picked = byField && `${focus.card} ${focus.field}`;
  const [lastPicked, setLastPicked] = useState(picked);
  if (picked && picked !== lastPicked) setLastPicked(picked);

  return (
    <ActionsContext value={actions}>
      <div className="stage">
        <Canvas
          name={props.name}
          {...scene}
          {...pointer}
          nodeTypes={NODE_TYPES}
          edgeTypes={EDGE_TYPES}
          aim={{
            scene: settled ? `${aim.scene} ${readOnly ? lastPicked : picked}` : null,
            anchor: picked ? focus.card : aim.anchor,
            among: light && new Set(light.cards.keys()),
            selected: focus.connection ? drawn.connections.get(focus.connection)?.downstream : focus.card,
            visit: aim.visit,
          }}
          error={props.error ?? error ?? cardError}
          notes={props.notes}
          legend={<Legend />}
        />
        <Inspector focus={focus} drawn={drawn} path={path} readOnly={readOnly} onClose={close} />
      </div>
    </ActionsContext>
  );
}
