"""Queries on `graph_stats` and `revision`, which count the graph and record how it changes."""

from collections.abc import Sequence
from uuid import UUID

from headwater.backend.store.named_query import execute, fetch_rows


@execute
def add_counts(*, events: int, runs: int, assets: int, connections: int) -> str:
    """Add to the counts. A number may be negative."""
    return """
        UPDATE graph_stats SET events = events + $events, runs = runs + $runs, assets = assets + $assets,
            connections = connections + $connections
    """


@execute
def recount_gaps() -> str:
    """Count the open gaps again."""
    return "UPDATE graph_stats SET gaps = (SELECT count(DISTINCT id) FROM gaps_at(NULL))"


@execute
def add_revision(*, changed_assets: Sequence[int], rewritten_assets: Sequence[int], topology_changed: bool) -> str:
    """Record which assets a batch changed, so that every server can drop them from its cache.

    The direct downstreams of `rewritten_assets` are recorded too, because their evidence is shown under the field names
    of those assets. Over 10,000 changed assets are recorded as null, which means any. The last 1,000 revisions are
    kept.
    """
    return """
        WITH next AS (
            UPDATE graph_stats SET revision = revision + 1, state = DEFAULT,
                topology = CASE WHEN $topology_changed THEN gen_random_uuid() ELSE topology END
            RETURNING revision
        ), old AS (DELETE FROM revision WHERE number <= (SELECT revision - 1000 FROM next))
        INSERT INTO revision
        SELECT revision, (SELECT state FROM graph_stats),
            CASE WHEN cardinality($changed_assets::bigint[]) <= 10000 THEN $changed_assets || ARRAY(
                SELECT downstream FROM connection WHERE upstream = ANY ($rewritten_assets::bigint[])
            ) END
        FROM next
    """


@fetch_rows
def changes_since(*, revision: int, state: UUID | None) -> str:
    """Return one row with the graph's current state, and the assets that changed since an earlier revision and state.

    The assets are null if the recorded revisions do not lead from that state to the current one.
    """
    return """
        SELECT epoch, t.revision, t.state,
            md5(concat(t.topology, ARRAY(SELECT (id, name, namespaces, landing) FROM datastore ORDER BY id))), t.assets,
            CASE WHEN t.revision - $revision = (SELECT count(assets) FROM revision WHERE number > $revision)
                AND EXISTS (SELECT FROM revision WHERE number = $revision + 1 AND previous_state = $state)
            THEN ARRAY(SELECT DISTINCT unnest(assets) FROM revision WHERE number > $revision) END
        FROM installation, graph_stats t
    """


@fetch_rows
def status() -> str:
    """Return one row with the counts, the pending work, `pruned_before`, the failed work and `incomplete`."""
    return """
        SELECT t.events + w.events AS events, t.runs, t.assets, t.connections, t.gaps,
            w.weight + (SELECT count(*) FROM parse_queue) + (SELECT count(*) FROM retirement_queue) AS pending,
            pruned_before, (SELECT count(*) FROM failed_work) AS failed_work, t.incomplete
        FROM installation, graph_stats t,
            (SELECT coalesce(sum(events), 0) AS events, coalesce(sum(weight), 0) AS weight FROM work_queue) w
    """


@fetch_rows
def change_tokens() -> str:
    """Return one row with a text that changes with the graph, and one that changes whenever anything is committed.

    The second is a hash of the snapshot, so no writer has to maintain it and no kind of write can be missed.
    """
    return """
        SELECT md5(concat(state, gaps, incomplete, (SELECT max(id) FROM audit))), md5(pg_current_snapshot()::text)
        FROM graph_stats
    """
