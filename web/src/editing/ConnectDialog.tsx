import { X } from "lucide-react";
import { useState } from "react";
import { write } from "../api/client";
import { useRead } from "../api/queries";
import type { Asset, Direction } from "../api/types";
import { AssetName } from "../assets/AssetName";
import { matchOptions, useMatches } from "../assets/matches";
import { shortName } from "../assets/names";
import { Combobox } from "../ui/Combobox";
import { Dialog } from "../ui/Dialog";
import { TextField } from "../ui/fields";
import { IconButton } from "../ui/IconButton";
import { useForm } from "../ui/useForm";

interface Props {
  asset: Asset;
  field?: string;
  direction: Direction;
  onAdded: (connection: string) => void;
  onClose: () => void;
}

function useFieldNames(asset: Asset | undefined): string[] {
  const { data } = useRead("/assets/{id}", { id: asset?.id ?? "" }, { enabled: asset !== undefined });
  return data?.fields.map((field) => field.name) ?? [];
}

export function ConnectDialog({ asset, field = "", direction, onAdded, onClose }: Props) {
  const [text, setText] = useState("");
  const [other, setOther] = useState<Asset>();
  const [isOutside, setOutside] = useState(false);
  const found = useMatches(text, { limit: 8 });
  const [ownFields, otherFields] = [useFieldNames(asset), useFieldNames(isOutside ? undefined : other)];

  const inFlow = <T,>(own: T, theirs: T) =>
    direction === "upstream" ? { upstream: theirs, downstream: own } : { upstream: own, downstream: theirs };
  const form = useForm({
    initial: { other: "", namespace: "", name: "", ownField: field, otherField: "", note: "" },
    check: () => ({ other: !isOutside && !other && `Choose the ${direction} asset.` }),
    serverFields: inFlow("ownField" as const, "otherField" as const) as Record<string, "ownField" | "otherField">,
    submit: ({ namespace, name, ownField, otherField, note }) =>
      write(
        "post",
        "/connections",
        {},
        {
          ...inFlow<{ id?: string; name?: string; namespace?: string }>(
            { id: asset.id },
            isOutside ? { namespace, name } : { id: other?.id },
          ),
          fields: ownField ? [inFlow(ownField, otherField)] : [],
          note: note || undefined,
        },
      ),
    onDone(made) {
      onClose();
      onAdded(made.id);
    },
  });
  const [hasOwnField, hasOtherField] = [form.values.ownField.trim() !== "", form.values.otherField.trim() !== ""];

  // A field can be computed from another field of its own table, but a table cannot feed itself.
  const candidates = found.matches.filter((match) => hasOwnField || match.id !== asset.id);
  const options = matchOptions(candidates, text, (picked, otherField = "") => {
    setOther(picked);
    form.set({ other: "", otherField });
  });
  return (
    <Dialog
      title={direction === "upstream" ? `What feeds ${shortName(asset)}?` : `What does ${shortName(asset)} feed?`}
      action="Add connection"
      form={form}
      onClose={onClose}
    >
      {isOutside ? (
        <div className="pair">
          <TextField label="Namespace" placeholder="sftp://partner" required {...form.field("namespace")} />
          <TextField label="Name" required {...form.field("name")} />
        </div>
      ) : other ? (
        <div className="box chosen-asset">
          <AssetName asset={other} />
          <IconButton icon={X} label="Choose another asset" onClick={() => setOther(undefined)} />
        </div>
      ) : (
        <Combobox
          label={`Find the ${direction} asset`}
          text={text}
          onText={setText}
          sections={[{ options }]}
          {...found.state}
        />
      )}
      <button
        type="button"
        className="link"
        onClick={() => {
          setOutside(!isOutside);
          form.set({ namespace: "", name: text });
        }}
      >
        {isOutside ? "Choose an asset that Headwater knows" : "Name a dataset that Headwater has not seen"}
      </button>
      <div className="pair">
        <TextField
          label={`Field of ${shortName(asset)}`}
          placeholder="Optional"
          required={hasOtherField}
          suggestions={ownFields}
          {...form.field("ownField")}
        />
        <TextField
          label={`Field of the ${direction} asset`}
          placeholder="Optional"
          required={hasOwnField}
          suggestions={otherFields}
          {...form.field("otherField")}
        />
      </div>
      <TextField
        label="Note"
        hint="How the data gets there. It is shown as this connection's evidence."
        {...form.field("note")}
      />
    </Dialog>
  );
}
