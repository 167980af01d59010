import { write } from "../api/client";
import { useRead } from "../api/queries";
import type { components } from "../api/schema";
import type { AssetField } from "../api/types";
import { Dialog } from "../ui/Dialog";
import { TextField } from "../ui/fields";
import { entries } from "../ui/format";
import { useForm } from "../ui/useForm";

export const changeField = (id: string, name: string, change: components["schemas"]["FieldPatch"]) =>
  write("patch", "/assets/{id}", { id }, { fields: { [name]: change } });

export function FieldDialog({ asset, field, onClose }: { asset: string; field: AssetField; onClose: () => void }) {
  const known = useRead("/tags", {}).data?.items.map(({ tag }) => tag);
  const fromSources = field.tags.filter((tag) => !field.added_tags.includes(tag));
  const form = useForm({
    initial: { tags: field.added_tags.join(", "), description: field.description ?? "" },
    submit: ({ tags, description }, before) =>
      changeField(asset, field.name, {
        tags: tags === before.tags ? undefined : entries(tags),
        description: description === before.description.trim() ? undefined : description || null,
      }),
    onDone: onClose,
  });
  return (
    <Dialog title={`Edit ${field.name}`} action="Save" form={form} onClose={onClose}>
      <TextField
        label="Tags"
        hint={`With commas between them.${fromSources.length ? ` Its sources also give it ${fromSources.join(", ")}.` : ""}`}
        suggestions={known}
        {...form.field("tags")}
      />
      <TextField
        label="Description"
        hint="Empty the box to go back to that of its sources."
        {...form.field("description")}
      />
    </Dialog>
  );
}

interface StopProps {
  asset: string;
  field: string;
  tags: string[];
  onClose: () => void;
}

export function StopDialog({ asset, field, tags, onClose }: StopProps) {
  const form = useForm({
    initial: { reason: "" },
    submit: ({ reason }) =>
      changeField(asset, field, { stopped_tags: Object.fromEntries(tags.map((tag) => [tag, reason])) }),
    serverFields: { stopped_tags: "reason" },
    onDone: onClose,
  });
  return (
    <Dialog title={`Stop ${tags.join(", ")} at ${field}?`} action="Stop" form={form} onClose={onClose}>
      <p className="muted">
        Neither this field nor anything made from it will have the tag, unless it comes by another path. You can undo
        this.
      </p>
      <TextField label="Reason" hint="Such as: it is a salted hash." required {...form.field("reason")} />
    </Dialog>
  );
}
