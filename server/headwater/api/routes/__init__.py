"""The endpoints under /api/v1, in the order in which paths are tried: the busiest first."""

from headwater.api.routes import (
    activity,
    administration,
    datastores,
    edits,
    exclusions,
    graph,
    lineage,
    publications,
    sql,
)

ENDPOINTS = [
    endpoint
    for module in (lineage, graph, activity, datastores, publications, edits, exclusions, sql, administration)
    for endpoint in module.routes
]
