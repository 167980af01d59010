import { useRead } from "../api/queries";
import { AssetLocation, AssetWithBadges, Owners } from "../assets/AssetTable";
import { ImpactReport } from "../assets/ImpactReport";
import { useAsOf } from "../ui/AsOf";
import { Loaded } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { ShowMoreList } from "../ui/ShowMoreList";
import { Table } from "../ui/Table";

/** Shows what a failed run puts at risk: the tables that it was to write, everything downstream, and their owners. */
export function RunRisk({ id }: { id: string }) {
  return (
    <Section title="What this puts at risk">
      <Loaded query={useRead("/runs/{id}/impact", { id, as_of: useAsOf() })}>
        {(impact) =>
          impact.origins.length ? (
            <>
              {impact.presumed && (
                <p className="muted">Where a run named no output, it is presumed to write what its job last wrote.</p>
              )}
              <ShowMoreList items={impact.origins} size={20}>
                {(shown) => (
                  <Table
                    rows={shown}
                    id={(asset) => asset.id}
                    columns={[
                      { title: "Its own outputs", cell: (asset) => <AssetWithBadges asset={asset} /> },
                      { title: "Datastore", cell: (asset) => <AssetLocation asset={asset} /> },
                      { title: "Owners", cell: (asset) => <Owners asset={asset} /> },
                    ]}
                  />
                )}
              </ShowMoreList>
              <h3 className="caption">Downstream of them</h3>
              <ImpactReport impact={impact} owners={impact.owners} />
            </>
          ) : (
            <p className="muted">It named no output, and its job is not known to write anything.</p>
          )
        }
      </Loaded>
    </Section>
  );
}
