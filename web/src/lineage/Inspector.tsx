import type { UseQueryResult } from "@tanstack/react-query";
import { X } from "lucide-react";
import { useEffect, useRef } from "react";
import type { Graph } from "../api/types";
import { IconButton } from "../ui/IconButton";
import { AssetPanel } from "./AssetPanel";
import { EvidencePanel } from "./EvidencePanel";
import { FieldPanel } from "./FieldPanel";
import type { Drawn, Focus } from "./model";

interface Props {
  focus: Focus;
  drawn: Drawn;
  path: UseQueryResult<Graph>;
  readOnly: boolean;
  onClose: () => void;
}

/** The panel beside a drawing, for the connection, field or card that is chosen. */
export function Inspector({ focus: { card, field, connection }, drawn, path, readOnly, onClose }: Props) {
  const panel = useRef<HTMLElement>(null);
  const asset = drawn.assets.get(card ?? "");
  const title = connection ? "Connection" : asset && (field ? "Field" : "Asset");
  const subject = title && `${card} ${field} ${connection}`;

  // Hundreds of buttons may lie between a card and this panel, so the keyboard is brought here, and back afterwards.
  useEffect(() => {
    const opener = document.activeElement;
    if (!subject || !(opener instanceof HTMLElement) || !opener.matches(".canvas :focus-visible")) return;
    panel.current?.focus();
    return () => {
      if (document.activeElement === document.body) opener.focus({ preventScroll: true });
    };
  }, [subject]);

  if (!title) return null;
  return (
    <aside ref={panel} className="inspector" aria-label={title} tabIndex={-1}>
      <div className="inspector-head">
        <span className="caption">{title}</span>
        <IconButton icon={X} label="Close the panel" onClick={onClose} />
      </div>
      <div className="inspector-body" key={subject}>
        {connection && <EvidencePanel id={connection} readOnly={readOnly} />}
        {!connection && asset && field && <FieldPanel asset={asset} field={field} path={path} readOnly={readOnly} />}
        {!connection && asset && !field && <AssetPanel asset={asset} readOnly={readOnly} />}
      </div>
    </aside>
  );
}
