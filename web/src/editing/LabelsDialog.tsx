import { write } from "../api/client";
import type { AssetInFull } from "../api/types";
import { shortName } from "../assets/names";
import { Dialog } from "../ui/Dialog";
import { CheckField, TextField } from "../ui/fields";
import { entries } from "../ui/format";
import { useForm } from "../ui/useForm";

export function LabelsDialog({ asset, onClose }: { asset: AssetInFull; onClose: () => void }) {
  const form = useForm({
    initial: {
      tier: `${asset.tier ?? ""}`,
      owners: asset.owners.join(", "),
      tags: asset.tags.join(", "),
      domain: asset.domain ?? "",
      reset: false,
    },
    submit(values, before) {
      // A value that a person sets overrides the sources permanently, so send only the values that they changed.
      const change = <T,>(name: "tier" | "owners" | "tags" | "domain", parse: (text: string) => T) =>
        values.reset ? null : values[name] === before[name] ? undefined : parse(values[name]);
      const changes = {
        tier: change("tier", (text) => (text ? Number(text) : null)),
        owners: change("owners", entries),
        tags: change("tags", entries),
        domain: change("domain", String),
      };
      return write("patch", "/assets/{id}", { id: asset.id }, changes);
    },
    onDone: onClose,
  });
  const disabled = form.values.reset;
  return (
    <Dialog title={`Edit ${shortName(asset)}`} action="Save" form={form} onClose={onClose}>
      <TextField
        label="Tier"
        type="number"
        min={1}
        max={9}
        hint="1 matters most, and 9 least. With an empty box, the tier is what its sources declare."
        disabled={disabled}
        {...form.field("tier")}
      />
      <TextField label="Owners" hint="With commas between them." disabled={disabled} {...form.field("owners")} />
      <div className="pair">
        <TextField label="Tags" disabled={disabled} {...form.field("tags")} />
        <TextField label="Domain" disabled={disabled} {...form.field("domain")} />
      </div>
      <p className="muted small">What you set outranks what sources declare.</p>
      <CheckField label="Go back to what its sources declare" {...form.field("reset")} />
    </Dialog>
  );
}
