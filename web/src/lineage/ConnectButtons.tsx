import { Plus } from "lucide-react";
import { useState } from "react";
import { type Asset, DIRECTIONS, type Direction } from "../api/types";
import { ConnectDialog } from "../editing/ConnectDialog";
import { Restricted } from "../shell/Restricted";
import { useAsOf } from "../ui/AsOf";
import { useActions } from "./model";

interface Props {
  asset: Asset;
  field?: string;
  /** Shows the new connection. Buttons outside the diagram need this, because they cannot use its actions. */
  onAdded?: (direction: Direction, connection: string) => void;
}

export function ConnectButtons({ asset, field, onAdded }: Props) {
  const actions = useActions();
  const [direction, setDirection] = useState<Direction>();
  if (useAsOf() !== undefined) return null;
  function added(side: Direction, connection: string) {
    if (onAdded) return onAdded(side, connection);
    actions.expand(asset.id, side, "one");
    actions.showConnection(connection);
  }
  return (
    <Restricted needs="edit" to="add connections">
      <div className="row">
        {DIRECTIONS.map((side) => (
          <button key={side} type="button" className="button" aria-haspopup="dialog" onClick={() => setDirection(side)}>
            <Plus /> Add {side}
          </button>
        ))}
        {direction && (
          <ConnectDialog
            asset={asset}
            field={field}
            direction={direction}
            onAdded={(connection) => added(direction, connection)}
            onClose={() => setDirection(undefined)}
          />
        )}
      </div>
    </Restricted>
  );
}
