import type { ReactNode } from "react";
import { SidePanel } from "../canvas/SidePanel";
import { DIFFERENCES_LIST } from "../comparison/ComparisonNote";
import { DifferenceList } from "../comparison/DifferencePanels";
import type { Comparison } from "../comparison/differences";
import { AssetPanel } from "./AssetPanel";
import { EvidencePanel } from "./EvidencePanel";
import { FieldPanel } from "./FieldPanel";
import type { Focus, VisibleGraph } from "./model";

export interface ListPanel {
  title: string;
  content: ReactNode;
}

interface Props {
  focus: Focus;
  visibleGraph: VisibleGraph;
  comparison: Comparison | undefined;
  listPanel: ListPanel | undefined;
  readOnly: boolean;
  onClose: () => void;
}

function panelOf({ focus, visibleGraph, comparison, listPanel, readOnly }: Props): ListPanel | undefined {
  const { card, field, connection, list } = focus;
  const [asset, shared] = [visibleGraph.assets.get(card ?? ""), { comparison, readOnly }];
  if (connection) return { title: "Connection", content: <EvidencePanel id={connection} {...shared} /> };
  if (asset && field) return { title: "Field", content: <FieldPanel asset={asset} field={field} {...shared} /> };
  if (asset) return { title: "Asset", content: <AssetPanel asset={asset} {...shared} /> };
  if (comparison && list === DIFFERENCES_LIST)
    return { title: "Differences", content: <DifferenceList comparison={comparison} visibleGraph={visibleGraph} /> };
  return listPanel;
}

/** The side panel of a diagram, which describes the selected connection, field, card or list. */
export function Inspector(props: Props) {
  const panel = panelOf(props);
  return (
    <SidePanel title={panel?.title} subject={JSON.stringify(props.focus)} onClose={props.onClose}>
      {panel?.content}
    </SidePanel>
  );
}
