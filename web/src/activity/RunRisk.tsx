import { useHeldAnswer } from "../api/heldAnswer";
import { AssetLocation, AssetWithBadges, Owners } from "../assets/AssetTable";
import { ImpactReport, rowsOfImpact } from "../assets/ImpactReport";
import { useSubset } from "../assets/impactFilter";
import { useAsOf } from "../ui/AsOf";
import { LoadedReport } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { ShowMoreList } from "../ui/ShowMoreList";
import { Table } from "../ui/Table";

/** Shows what a failed run puts at risk: the tables that it was to write, everything downstream, and their owners. */
export function RunRisk({ id }: { id: string }) {
  const params = { id, as_of: useAsOf(), only: useSubset() };
  const query = useHeldAnswer("/runs/{id}/impact", params, rowsOfImpact, { keepPrevious: true });
  return (
    <Section title="What this puts at risk">
      <LoadedReport query={query}>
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
      </LoadedReport>
    </Section>
  );
}
