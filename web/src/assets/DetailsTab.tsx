import { Pencil } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { usePages } from "../api/queries";
import type { AssetField, AssetInFull } from "../api/types";
import { LabelsDialog } from "../editing/LabelsDialog";
import { usePermissions } from "../shell/permissions";
import { Restricted } from "../shell/Restricted";
import { assetUrl } from "../shell/urls";
import { FieldDialog } from "../tags/FieldDialogs";
import { FieldTags, type InheritedTag, useInheritedTags } from "../tags/FieldTags";
import { TagBadge } from "../tags/TagBadge";
import { useAsOf } from "../ui/AsOf";
import { IconButton } from "../ui/IconButton";
import { LoadedList } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { ShowMoreList } from "../ui/ShowMoreList";
import { Table } from "../ui/Table";
import { Score } from "./AssetBadges";
import { AssetProperties } from "./AssetProperties";
import { GapList } from "./GapList";

function Fields({ asset, inherited }: { asset: AssetInFull; inherited: Map<string, InheritedTag[]> }) {
  const [editing, setEditing] = useState<AssetField>();
  const isToday = useAsOf() === undefined;
  const edit = usePermissions().edit && isToday;
  const hasTags = (field: AssetField) =>
    field.tags.length > 0 || inherited.has(field.name) || Object.keys(field.stopped_tags).length > 0;
  if (!asset.fields.length) {
    return <p className="muted">None are known. They come from an inventory, a CREATE statement or a schema facet.</p>;
  }
  return (
    <>
      <ShowMoreList items={asset.fields}>
        {(fields) => (
          <Table
            rows={fields}
            id={(field) => field.name}
            columns={[
              { title: "Field", cell: ({ name }) => <Link href={assetUrl(asset.id, { field: name })}>{name}</Link> },
              { title: "Type", cell: ({ type }) => <code>{type}</code> },
              fields.some((field) => field.description) && { title: "Description", cell: (field) => field.description },
              fields.some(hasTags) && {
                title: "Tags",
                cell: (field) => <FieldTags field={field} inherited={inherited.get(field.name)} />,
              },
              fields.some((field) => field.expression) && {
                title: "Formula",
                cell: ({ expression }) => <code>{expression}</code>,
              },
              { title: "Quality", kind: "figure", cell: ({ quality }) => <Score quality={quality} /> },
              edit && {
                title: "",
                kind: "tight",
                cell: (field) => (
                  <IconButton
                    aria-haspopup="dialog"
                    icon={Pencil}
                    label={`Tag or describe ${field.name}`}
                    onClick={() => setEditing(field)}
                  />
                ),
              },
            ]}
          />
        )}
      </ShowMoreList>
      {editing && <FieldDialog asset={asset.id} field={editing} onClose={() => setEditing(undefined)} />}
    </>
  );
}

export function DetailsTab({ asset }: { asset: AssetInFull }) {
  const [editing, setEditing] = useState(false);
  const { byField, possible } = useInheritedTags(asset);
  const as_of = useAsOf();
  const gaps = usePages("/gaps", { asset: asset.id, as_of });
  const edit = !as_of && (
    <Restricted needs="edit" to="edit these, and tag fields">
      {" "}
      <button type="button" className="button" aria-haspopup="dialog" onClick={() => setEditing(true)}>
        <Pencil /> Edit tier and owners
      </button>
    </Restricted>
  );
  const partial = !asset.fields_complete && asset.fields.length > 0 && (
    <span className="muted">It may have others</span>
  );
  return (
    <>
      <div className="columns">
        <Section title="About" aside={edit}>
          <div className="box padded">
            <AssetProperties asset={asset} />
          </div>
        </Section>
        <Section title="Fields" aside={partial}>
          <Fields asset={asset} inherited={byField} />
          {possible.length > 0 && (
            <p className="note warn row">
              Field lineage is lacking, so any field may also hold{" "}
              {possible.map((tag) => (
                <TagBadge key={tag} tag={tag} />
              ))}
            </p>
          )}
        </Section>
      </div>
      <LoadedList pages={gaps} empty={null}>
        {(items) => (
          <Section title="Gaps">
            <GapList gaps={items} of={asset.id} />
          </Section>
        )}
      </LoadedList>
      {editing && <LabelsDialog asset={asset} onClose={() => setEditing(false)} />}
    </>
  );
}
