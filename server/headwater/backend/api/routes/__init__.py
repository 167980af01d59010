"""The routes under /api/v1, one module for each subject.

The router tries paths in the order of `ENDPOINTS`, so the busiest modules come first. `health.py` is outside /api/v1,
so app.py mounts it itself.
"""

from headwater.backend.api.routes import (
    aliases,
    analysis,
    asset_changes,
    audit,
    computed_containers,
    coverage,
    datastores,
    edits,
    exclusions,
    failed_work,
    graph,
    history,
    incidents,
    jobs,
    keys,
    lineage,
    maintenance,
    maps,
    publications,
    reads,
    refusals,
    runs,
    sql,
    sql_views,
    status,
    tags,
)

ENDPOINTS = [
    endpoint
    for module in (
        lineage,
        status,
        graph,
        analysis,
        asset_changes,
        reads,
        incidents,
        maps,
        coverage,
        tags,
        sql_views,
        runs,
        jobs,
        refusals,
        history,
        datastores,
        publications,
        edits,
        computed_containers,
        exclusions,
        aliases,
        sql,
        keys,
        audit,
        maintenance,
        failed_work,
    )
    for endpoint in module.routes
]
