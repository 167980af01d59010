import { type Params, write } from "../api/client";
import { useRead } from "../api/queries";
import type { FieldConnection } from "../api/types";
import { Dialog } from "../ui/Dialog";
import { SelectField } from "../ui/fields";
import { useForm } from "../ui/useForm";

interface Props {
  what: string;
  params: Params<"/connections/{id}", "delete">;
  /** Called after a whole connection is deleted, or its last field. */
  onDone: () => void;
  onClose: () => void;
}

export function DeleteDialog({ what, params, onDone, onClose }: Props) {
  const { data, isPending } = useRead("/connections/{id}", { id: params.id });
  const live = (data?.evidence ?? []).filter((evidence) => !evidence.retired_at);
  const isSelected = (field: FieldConnection) =>
    field.upstream === params.upstream_field && (field.downstream ?? undefined) === params.downstream_field;
  const manual = live.filter(
    ({ source, fields }) => source.type === "manual" && (!params.upstream_field || fields.some(isSelected)),
  );
  const authors = [...new Set(manual.map(({ source }) => source.name))].sort();
  const onlyAuthor = authors.length === 1 ? authors[0] : undefined;
  // A connection goes with its last field, if nothing else gives it.
  const isLastField =
    manual.length === live.length && authors.length === 1 && manual.every(({ fields }) => fields.every(isSelected));
  const form = useForm({
    initial: { author: "" },
    submit: ({ author }) => write("delete", "/connections/{id}", { ...params, created_by: onlyAuthor ?? author }),
    onDone() {
      onClose();
      if (!params.upstream_field || isLastField) onDone();
    },
  });
  return (
    <Dialog
      title={`Delete ${what}?`}
      action="Delete"
      danger
      form={{ ...form, isPending: form.isPending || isPending }}
      onClose={onClose}
    >
      {authors.length > 1 && (
        <SelectField
          label="Added by"
          required
          options={[["", "Choose a person"], ...authors.map((name): [string, string] => [name, name])]}
          {...form.field("author")}
        />
      )}
      <p className="muted">
        Only what {(onlyAuthor ?? form.values.author) || "that person"} added goes. If another person or source reports
        it too, it stays drawn.
      </p>
    </Dialog>
  );
}
