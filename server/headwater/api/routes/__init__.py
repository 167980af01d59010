"""The endpoints under /api/v1, in the order in which paths are tried: the busiest first."""

from headwater.api.routes import (
    activity,
    administration,
    answers,
    coverage,
    datastores,
    edits,
    exclusions,
    graph,
    lineage,
    maps,
    publications,
    refusals,
    sql,
)

ENDPOINTS = [
    endpoint
    for module in (
        lineage,
        graph,
        answers,
        maps,
        coverage,
        activity,
        refusals,
        datastores,
        publications,
        edits,
        exclusions,
        sql,
        administration,
    )
    for endpoint in module.routes
]
