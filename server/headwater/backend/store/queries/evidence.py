"""Queries for the dates of evidence, now or at a past time, and for what has changed in a period."""

from datetime import datetime

from headwater.backend.store.named_query import Keys, fetch_column, fetch_rows


@fetch_rows
def templates_now(*, ids: Keys[int], source: str | None = None) -> str:
    """Fetch templates. `counts` says whether a template is live and has the wanted source type."""
    return """
        SELECT id, source, name, first_seen, last_seen, effective_at, namespace, origin, observed, live, constants,
            constants_vary, live AND source = coalesce($source, source) AS counts, false AS claims_differ
        FROM template WHERE id = ANY ($ids::bigint[])
    """


_DATES = """
    source, name, first_seen, last_seen, nullif(effective_at IS NOT NULL, false),
    live AND source = coalesce($source, source),
    constants_vary AND namespace IS NOT NULL AND has_sibling_versions(id, constants)
"""


@fetch_rows
def template_dates(*, ids: Keys[int], source: str | None = None) -> str:
    """Fetch just the columns of `templates_now` that `AgreedConnections` reads, and their hash as `version`.

    Here `effective_at` is only true or null, and `claims_differ` says that a job's last cycle had several formulas.
    """
    return f"""
        SELECT * FROM (
            SELECT id, {_DATES}, hash_record_extended(ROW({_DATES}), 0) FROM template WHERE id = ANY ($ids::bigint[])
        ) t (id, source, name, first_seen, last_seen, effective_at, counts, claims_differ, version)
    """


@fetch_rows
def date_versions(*, ids: Keys[int], source: str | None = None) -> str:
    """Fetch only the id and `version` of each row of `template_dates`, since dates take time to decode."""
    return f"SELECT id, hash_record_extended(ROW({_DATES}), 0) FROM template WHERE id = ANY ($ids::bigint[])"


@fetch_rows
def templates_at(*, ids: Keys[int], as_of: datetime, source: str | None = None) -> str:
    """Do as `templates_now` for a past time, and leave out the templates that had not been seen by then.

    `claims_differ` says that a template then had other constants or schemas than those of its stored claims.
    """
    return """
        SELECT t.id, t.source, t.name, t.first_seen, past.last_seen, past.effective_at, t.namespace, t.origin,
            t.observed, past.live, past.constants, t.constants_vary,
            past.live AND t.source = coalesce($source, t.source) AS counts,
            past.constants <> t.constants OR parsed_at <= t.parse_valid_after OR parsed_at > t.parse_valid_until
                AS claims_differ
        FROM template t, template_at(t, $as_of) past,
            date_part('epoch', CASE WHEN t.observed THEN coalesce(past.effective_at, past.last_seen) ELSE $as_of END)
                parsed_at
        WHERE t.id = ANY ($ids::bigint[])
    """


@fetch_rows
def last_cycles(*, templates: Keys[int], as_of: datetime | None = None) -> str:
    """Take the parent of each template's last completed run, and list the templates' versions that ran under it.

    `is_last` says that it is the parent of the listed template's own last run.
    """
    return """
        WITH last_run AS (
            SELECT o.template, o.parent FROM unnest($templates::bigint[]) t (id),
                last_occurrence(ARRAY[t.id], coalesce($as_of::timestamptz, 'infinity')) o
            WHERE o.parent IS NOT NULL
        )
        SELECT DISTINCT ON (o.parent, o.template, o.undated_constants) o.parent, o.template, o.constants, o.last_at,
            o.completed AND last_run.parent IS NOT DISTINCT FROM o.parent AS is_last
        FROM (SELECT DISTINCT parent FROM last_run) cycle
        CROSS JOIN LATERAL (
            SELECT * FROM occurrence
            WHERE parent = cycle.parent AND last_at <= coalesce($as_of, 'infinity')
            ORDER BY last_at DESC LIMIT 1000
        ) o
        JOIN unnest($templates) t (id) ON t.id = o.template LEFT JOIN last_run ON last_run.template = o.template
        ORDER BY o.parent, o.template, o.undated_constants, o.completed DESC, o.last_at DESC, o.constants DESC
    """


@fetch_rows
def details(*, ids: Keys[int], max_occurrences: int, as_of: datetime | None = None) -> str:
    """For each template, fetch its input, its latest occurrences, its count, and when it was retired."""
    return """
        SELECT t.id, input_of(t, state.constants, until) AS input_ref,
            ARRAY(
                SELECT key FROM occurrence WHERE template = t.id AND first_at <= until
                ORDER BY last_at DESC LIMIT $max_occurrences
            ) AS latest,
            CASE
                WHEN $as_of::timestamptz IS NULL THEN t.count
                WHEN t.observed THEN (SELECT count(*) FROM occurrence WHERE template = t.id AND first_at <= until)
                ELSE (SELECT count(*) FROM validity_period WHERE template = t.id AND valid_from <= until)
            END + coalesce((
                SELECT sum(repeats)::bigint FROM pruned_count WHERE first_occurrence = t.first_occurrence
            ), 0) AS count,
            (
                SELECT max(valid_until) FROM validity_period
                WHERE template = t.id AND valid_until <= until AND NOT state.live
            ) AS retired_at
        FROM template t, template_at(t, $as_of) state, coalesce($as_of, 'infinity') until
        WHERE t.id = ANY ($ids::bigint[])
    """


@fetch_column
def proved_stale(*, questions: str, as_of: datetime | None = None) -> str:
    """Take a JSON list of `StalenessQuestion`, and return the positions, from 1, of those whose evidence is stale.

    docs/time.md states the rules. `proved_at` is the time of the latest run or statement that proves that the evidence
    was left out. The evidence is stale unless it has come back before from an absence of about that length.
    """
    return """
        WITH proof AS MATERIALIZED (
            SELECT q.*, until, greatest(
                CASE
                    WHEN latest.last_at <= q.last_seen THEN NULL
                    WHEN latest.parent IS NULL THEN latest.last_at
                    -- The latest rival has a parent, so it is proof only if its cycle is whole, and is over.
                    WHEN latest.parent <> ALL (no_proof.parents) AND coalesce(
                        (
                            SELECT state <> 'RUNNING' AND coalesce(ended_at, last_at) <= until FROM run
                            WHERE key = latest.parent AND first_at <= until
                        ),
                        (
                            SELECT (pruned.completed OR t.failed) AND pruned.last_at <= until
                            FROM occurrence pruned JOIN template t ON t.id = pruned.template
                            WHERE pruned.key = latest.parent AND pruned.input_ref = '' AND pruned.first_at <= until
                        ),
                        (
                            SELECT coalesce($as_of, now()) - latest.last_at > greatest(
                                2 * max(o.last_at - own.last_at), 2 * max(own.last_at - o.last_at), '10 minutes'
                            )
                            FROM (
                                SELECT * FROM last_occurrence(q.support || q.rivals, own.last_at - interval '1 us')
                                UNION ALL SELECT * FROM next_occurrence(q.rivals, own.last_at - interval '1 us')
                            ) o
                            WHERE o.parent = own.parent HAVING count(*) > 0
                        ),
                        true
                    ) THEN latest.last_at
                    -- Otherwise an earlier cycle may be proof, since a later one has followed it.
                    ELSE (
                        SELECT max(o.last_at) FROM unnest(q.rivals) t (id), LATERAL (
                            SELECT last_at FROM occurrence
                            WHERE template = t.id AND last_at > q.last_seen AND last_at <= until AND completed
                                AND (parent IS NULL OR parent <> ALL (no_proof.parents || latest.parent))
                            ORDER BY last_at DESC LIMIT 1
                        ) o
                    )
                END,
                (SELECT loaded_at FROM last_whole_cycle(q.written, q.truncations, q.loads, q.last_seen, until))
            ) AS proved_at
            FROM ROWS FROM (
                json_to_recordset($questions::text::json) AS (
                    written bigint, first_seen timestamptz, last_seen timestamptz,
                    support bigint[], rivals bigint[], truncations bigint[], loads bigint[]
                )
            ) WITH ORDINALITY q (written, first_seen, last_seen, support, rivals, truncations, loads, number)
            CROSS JOIN coalesce($as_of::timestamptz, 'infinity') until
            LEFT JOIN last_occurrence(q.rivals, until) latest ON true
            LEFT JOIN LATERAL (
                SELECT o.* FROM unnest(q.support) t (id), LATERAL (
                    SELECT last_at, parent FROM occurrence WHERE template = t.id AND last_at <= until
                    ORDER BY last_at DESC LIMIT 1
                ) o ORDER BY o.last_at DESC, o.parent LIMIT 1
            ) own ON true
            -- The evidence's own cycle proves nothing, and neither does one in which a run of the same job failed.
            CROSS JOIN LATERAL (
                SELECT coalesce(own.parent, '') || ARRAY(
                    SELECT o.parent FROM template t JOIN occurrence o ON o.template = t.id
                    WHERE latest.parent IS NOT NULL AND t.failed AND o.parent IS NOT NULL
                        AND t.origin = (SELECT origin FROM template WHERE id = q.support[1])
                        AND o.last_at > q.last_seen AND o.last_at <= until
                ) AS parents OFFSET 0
            ) no_proof
        )
        SELECT number FROM proof p WHERE CASE
            WHEN proved_at IS NULL THEN false
            WHEN proved_at - last_seen >= 1.5 * (last_seen - first_seen) THEN true
            ELSE NOT EXISTS (
                SELECT FROM earlier_absences(written, support, rivals, truncations, loads, proved_at - last_seen, until)
            )
        END
    """


@fetch_rows
def pairs_that_may_have_changed(
    *, since: datetime, until: datetime, after_upstream: int, after_downstream: int, limit: int
) -> str:
    """List pairs of assets, each with the last time in a period at which it gained or lost evidence or fields.

    The time is null if only a formula can have changed. The caller decides whether the connection really changed.
    """
    return """
        SELECT e.upstream, e.downstream, max(moved.time) AS time FROM (
            SELECT id AS template, first_seen AS time FROM template
            WHERE observed AND first_seen > $since AND first_seen <= $until
            UNION ALL SELECT template, valid_from FROM validity_period
            WHERE valid_from > $since AND valid_from <= $until
            UNION ALL SELECT template, valid_until FROM validity_period
            WHERE valid_until > $since AND valid_until <= $until
            -- A table that the template reads or writes changed its schema.
            UNION ALL SELECT id, least(to_timestamp(parse_valid_after) + interval '1 us', $until) FROM template
            WHERE parse_valid_after > '-infinity' AND (NOT observed OR last_seen > $since) AND first_seen <= $until
            UNION ALL SELECT id, NULL FROM template t
            WHERE observed AND effective_at > $since AND first_seen <= $until AND (constants_vary OR EXISTS (
                SELECT FROM evidence own JOIN evidence other USING (downstream) JOIN template o ON o.id = other.template
                WHERE own.template = t.id AND o.id <> t.id AND o.origin = t.origin OFFSET 0
            ))
        ) moved JOIN evidence e USING (template)
        WHERE e.visible AND (e.upstream, e.downstream) > ($after_upstream, $after_downstream)
        GROUP BY 1, 2 ORDER BY 1, 2 LIMIT $limit
    """
