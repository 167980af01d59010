import { useState } from "react";
import { Link } from "wouter";
import { applyEdit } from "../api/edits";
import { usePages } from "../api/queries";
import { AssetLink, ShortName } from "../assets/AssetName";
import { AssetLocation, AssetTable, AssetWithBadges, Owners } from "../assets/AssetTable";
import { usePermissions } from "../shell/permissions";
import { Restricted } from "../shell/Restricted";
import { assetUrl, buildUrl, useQueryString } from "../shell/urls";
import { ActionButton } from "../ui/ActionButton";
import { CsvButton } from "../ui/CsvButton";
import { count } from "../ui/format";
import { LoadedList } from "../ui/Loaded";
import { Page, Section } from "../ui/Page";
import { PathSteps } from "../ui/PathSteps";
import { Select } from "../ui/Select";
import { ShowMoreList } from "../ui/ShowMoreList";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { changeField, StopDialog } from "./FieldDialogs";
import type { TaggedFields, TagPath } from "./types";

type Assets = ReadonlyMap<string, TaggedFields["assets"][number]>;

/** Shows the steps of a path before its last. */
function Origin({ path, assets }: { path: TagPath; assets: Assets }) {
  const steps = path.slice(0, -1).map(({ asset: id, field }) => {
    const asset = assets.get(id);
    const label = (
      <>
        {asset && <ShortName asset={asset} />}
        {asset && field && "."}
        {field}
      </>
    );
    return { href: assetUrl(id, { field }), name: [asset?.name, field].filter(Boolean).join("."), label };
  });
  return steps.length ? <PathSteps steps={steps} /> : <span className="muted">Tagged here</span>;
}

function Stops({ stops }: Pick<TaggedFields, "stops">) {
  return (
    <Section title="Stopped at">
      <Table
        rows={stops}
        id={({ asset, name, tag }) => `${asset.id} ${name} ${tag}`}
        columns={[
          { title: "Field", cell: ({ asset, name }) => <AssetLink asset={asset} field={name} /> },
          {
            title: "Reason",
            cell: (stop) => (
              <>
                {stop.reason}
                {stop.formula_changed_at && (
                  <p className="note warn">
                    Its formula changed <Time at={stop.formula_changed_at} />, after the stop was made.
                  </p>
                )}
              </>
            ),
          },
          { title: "By", cell: (stop) => stop.stopped_by },
          usePermissions().edit && {
            title: "",
            kind: "tight",
            cell: ({ asset, name, tag }) => (
              <ActionButton act={() => applyEdit(changeField(asset.id, name, { stopped_tags: { [tag]: null } }))}>
                Undo
              </ActionButton>
            ),
          },
        ]}
      />
    </Section>
  );
}

/** Lists the assets that have the tag themselves. Such a tag is not passed on. */
const TaggedAssets = ({ tag }: { tag: string }) => (
  <LoadedList pages={usePages("/assets", { tag, sort: "links", limit: 10 })} empty={null}>
    {(assets) => (
      <Section title="Assets" aside={<Link href={buildUrl(["assets"], { tag })}>Filter or export them</Link>}>
        <AssetTable assets={assets} />
      </Section>
    )}
  </LoadedList>
);

/** Shows the assets that have a tag, and every field that has or inherits it. */
export function TagPage({ tag }: { tag: string }) {
  const params = { tag, stale: useQueryString().stale ? true : undefined };
  const pages = usePages("/fields", params, { keyOf: ({ asset, name }) => `${asset.id} ${name}` });
  const [stopping, setStopping] = useState<TaggedFields["items"][number]>();
  const { edit } = usePermissions();
  const { first } = pages;
  const assets: Assets = new Map(pages.all.flatMap((page) => page.assets).map((asset) => [asset.id, asset]));
  const controls = (
    <div className="row">
      <Restricted needs="edit" to="stop a tag" />
      <Select label="Paths" name="stale" any="Current paths" options={[["true", "Stale paths too"]]} />
      <CsvButton route="/fields" params={params} name={`fields tagged ${tag}`} />
    </div>
  );
  return (
    <Page title={`Tagged ${tag}`}>
      <TaggedAssets tag={tag} />
      <Section title="Fields" aside={controls}>
        {first && first.total > 0 && (
          <p className="muted">
            It is in {count(first.total, "field")}
            {first.possible.length > 0 && `, and may be in ${count(first.possible.length, "asset")} listed below`}. A
            tag follows copies and transformations, but not filters, joins or counts.
          </p>
        )}
        {first?.truncated && <p className="note warn">This answer was cut at its limit, so there is more.</p>}
        <LoadedList pages={pages} empty={<p className="muted">No field has this tag.</p>}>
          {(items) => (
            <Table
              rows={items}
              id={({ asset, name }) => `${asset.id} ${name}`}
              columns={[
                {
                  title: "Field",
                  cell: ({ asset, name, stale }) => (
                    <div className="row">
                      <AssetLink asset={asset} field={name} />
                      {!asset.datastore && <AssetLocation asset={asset} />}
                      {asset.missing && <span className="badge bad">missing</span>}
                      {stale && <span className="badge warn">stale</span>}
                    </div>
                  ),
                },
                items.some(({ tags }) => tags.join() !== tag) && { title: "Tags", cell: ({ tags }) => tags.join(", ") },
                { title: "Comes from", cell: ({ path }) => <Origin path={path} assets={assets} /> },
                { title: "Owners", cell: ({ asset }) => <Owners asset={asset} /> },
                edit && {
                  title: "",
                  kind: "tight",
                  cell: (item) => (
                    <button type="button" className="button" aria-haspopup="dialog" onClick={() => setStopping(item)}>
                      Stop here
                    </button>
                  ),
                },
              ]}
            />
          )}
        </LoadedList>
      </Section>
      {first && first.stops.length > 0 && <Stops stops={first.stops} />}
      {first && first.possible.length > 0 && (
        <Section title="May hold it, since field lineage is lacking">
          <ShowMoreList items={first.possible}>
            {(holders) => (
              <Table
                rows={holders}
                id={({ asset }) => asset.id}
                columns={[
                  { title: "Asset", cell: ({ asset }) => <AssetWithBadges asset={asset} /> },
                  { title: "Comes from", cell: ({ path }) => <Origin path={path} assets={assets} /> },
                  { title: "Datastore", cell: ({ asset }) => <AssetLocation asset={asset} /> },
                  { title: "Owners", cell: ({ asset }) => <Owners asset={asset} /> },
                ]}
              />
            )}
          </ShowMoreList>
        </Section>
      )}
      {stopping && (
        <StopDialog
          asset={stopping.asset.id}
          field={stopping.name}
          tags={stopping.tags}
          onClose={() => setStopping(undefined)}
        />
      )}
    </Page>
  );
}
