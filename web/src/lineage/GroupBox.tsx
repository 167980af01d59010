import type { Node, NodeProps } from "@xyflow/react";
import { GripVertical } from "lucide-react";
import { memo } from "react";
import { count, number } from "../ui/format";
import { type Subgraph, useActions } from "./model";

export type BoxData = NonNullable<Subgraph["box"]> & { subgraph: string; shown: number };

export const GroupBox = memo(function GroupBox({ data }: NodeProps<Node<BoxData>>) {
  const { subgraph, size, shown, own, datastore } = data;
  const actions = useActions();
  const opens = (list: string) => ({ title: "List them", onClick: () => actions.focus({ list }) });
  return (
    <div className="group-box">
      <div className="group-head" title="Drag to move this group">
        <GripVertical />
        <button type="button" className="group-count nodrag" {...opens(`group.${subgraph}`)}>
          <strong>
            {shown < size && `${number(shown)} of `}
            {count(size, "asset")}
          </strong>
        </button>
        <button type="button" className="group-count muted nodrag" {...opens(`group.${subgraph}.own`)}>
          {number(own)} in {datastore}
        </button>
        {shown < size && (
          <button type="button" className="button nodrag" onClick={() => actions.showMore(subgraph)}>
            Show more
          </button>
        )}
      </div>
    </div>
  );
});
