"""Present field connections as Marquez's column lineage.

Field connections from every source are included, unless they are stale or have no downstream field.
"""

from collections.abc import Iterable, Mapping

from headwater.backend.api.marquez.documents import (
    MarquezEdge,
    MarquezFieldInputs,
    MarquezFieldNode,
    MarquezGraph,
    MarquezInputField,
    MarquezNode,
    node_id,
)
from headwater.backend.query.assets import assets_by_id, details_by_id
from headwater.backend.query.evidence_reader import EvidenceFilter
from headwater.backend.query.graph_view import Direction, GraphView
from headwater.backend.store.database import DbConnection
from headwater.model.documents import Asset, FieldConnection

AssetColumn = tuple[int, str]  # an asset's id, and a field's name as that asset spells it
ColumnEdges = dict[tuple[AssetColumn, AssetColumn], FieldConnection]  # by upstream and downstream column
_MAX_COLUMN_EDGES = 100_000


async def field_inputs(db: DbConnection, assets: Iterable[int]) -> dict[int, list[MarquezFieldInputs]]:
    """Return each asset's fields that have upstream fields, with those upstream fields."""
    edges = await _adjacent_edges(GraphView(db, EvidenceFilter(), fields=True), "upstream", assets)
    inputs = _inputs_by_column(edges, await assets_by_id(db, (source for (source, _), _ in edges)))
    by_asset: dict[int, list[MarquezFieldInputs]] = {}
    for (asset, field), input_fields in sorted(inputs.items()):
        by_asset.setdefault(asset, []).append(MarquezFieldInputs(field, input_fields))
    return by_asset


async def column_graph(
    db: DbConnection, starts: Iterable[AssetColumn], depth: int, *, downstream: bool
) -> MarquezGraph:
    """Walk up to `depth` hops upstream from the columns in `starts`, and also downstream if `downstream` is set."""
    graph_view, starts, truncated = GraphView(db, EvidenceFilter(), fields=True), set(starts), False
    edges: ColumnEdges = {}
    directions: tuple[Direction, ...] = ("upstream", "downstream") if downstream else ("upstream",)
    for direction in directions:
        near, far = (1, 0) if direction == "upstream" else (0, 1)
        seen, frontier, hops = set(starts), starts, 0
        while frontier and hops < depth and not (truncated := truncated or len(edges) > _MAX_COLUMN_EDGES):
            adjacent = await _adjacent_edges(graph_view, direction, {asset for asset, _ in frontier})
            followed = {ends: field for ends, field in adjacent.items() if ends[near] in frontier}
            frontier = {ends[far] for ends in followed} - seen
            edges |= followed
            seen |= frontier
            hops += 1
    return MarquezGraph(await _build_nodes(db, edges), truncated)


async def _adjacent_edges(graph_view: GraphView, direction: Direction, assets: Iterable[int]) -> ColumnEdges:
    """Return the field connections one hop from `assets` in `direction`."""
    return {
        ((int(connection.upstream), field.upstream), (int(connection.downstream), field.downstream)): field
        for connection in await graph_view.describe(await graph_view.pairs(direction, assets))
        for field in connection.fields or ()
        if field.downstream and not field.stale
    }


def _inputs_by_column(edges: ColumnEdges, assets: Mapping[int, Asset]) -> dict[AssetColumn, list[MarquezInputField]]:
    """Group the upstream fields by the column that they feed."""
    inputs: dict[AssetColumn, list[MarquezInputField]] = {}
    for ((source, name), target), field in edges.items():
        transformation = field.expression or "", field.subtype or ""
        inputs.setdefault(target, []).append(
            MarquezInputField(assets[source].namespace, assets[source].name, name, *transformation)
        )
    return inputs


async def _build_nodes(db: DbConnection, edges: ColumnEdges) -> list[MarquezNode]:
    columns = {column for ends in edges for column in ends}
    assets = await assets_by_id(db, (asset for asset, _ in columns))
    types = {(key, f.name): f.type for key, detail in (await details_by_id(db, assets)).items() for f in detail.fields}
    inputs, nodes = _inputs_by_column(edges, assets), {}
    for column in columns:
        name = assets[column[0]].namespace, assets[column[0]].name, column[1]
        data = MarquezFieldNode(*name, types.get(column) or "UNKNOWN", inputs.get(column, []))
        nodes[column] = MarquezNode(node_id("datasetField", *name), "DATASET_FIELD", data, [], [])
    for source, target in edges:
        # In column lineage, Marquez makes a node the origin of all its edges, even the incoming ones.
        nodes[target].in_edges.append(MarquezEdge(nodes[target].id, nodes[source].id))
        nodes[source].out_edges.append(MarquezEdge(nodes[source].id, nodes[target].id))
    return sorted(nodes.values(), key=lambda node: node.id)
