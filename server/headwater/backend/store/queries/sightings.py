"""Queries for the times at which a list of fields, a routine or a view was seen. Times are in seconds since 1970."""

from collections.abc import Sequence
from typing import NamedTuple

from headwater.backend.store.named_query import Rows, fetch_column, fetch_rows


class SightingSearch(NamedTuple):
    """A claim, and the period in which to look for the runs, statements or declarations that made it."""

    number: int  # identifies the search in the result
    name: int
    key: str
    fields: bytes | None
    value: str | None
    observed: bool
    after: float
    until: float


# The templates that make each claim. A CREATE is seen only when it completes, and a facet as soon as it is reported.
_SEARCHES = """
    WITH search AS (
        SELECT given.number, t.id AS template, t.origin,
            given.key NOT IN ('fields:create', 'routine', 'type', 'view_tables') AS counts_unfinished,
            to_timestamp(given.after) AS after, to_timestamp(given.until) AS until
        FROM unnest(
            $searches.number::integer[], $searches.name::bigint[], $searches.key::text[], $searches.fields::bytea[],
            $searches.value::text[], $searches.observed::boolean[], $searches.after::float8[], $searches.until::float8[]
        ) given (number, name, key, fields, value, observed, after, until),
        LATERAL (SELECT * FROM claim WHERE name = given.name AND key = given.key OFFSET 0) c,
        LATERAL (SELECT id, origin, observed FROM template WHERE id = c.template OFFSET 0) t
        WHERE (c.fields, c.value) IS NOT DISTINCT FROM (given.fields, given.value) AND t.observed = given.observed
    ),
    declared AS NOT MATERIALIZED (
        SELECT publisher, time FROM declaration UNION ALL SELECT publisher, time FROM pruned_declaration
    )
"""


@fetch_rows
def first_and_last(*, searches: Rows[SightingSearch]) -> str:
    """For each search that finds any sighting, give its number and the first and last time."""
    return f"""
        {_SEARCHES}
        SELECT s.number, extract(epoch FROM min(seen.first))::float8, extract(epoch FROM max(seen.last))::float8
        FROM search s, LATERAL (
            SELECT min(last_at) AS first, max(last_at) AS last FROM occurrence
            WHERE template = s.template AND last_at > s.after AND last_at <= s.until
                AND (completed OR s.counts_unfinished)
            UNION ALL
            SELECT listed.* FROM validity_period v, LATERAL (
                SELECT min(time), max(time) FROM declared
                WHERE publisher = s.origin AND time BETWEEN v.valid_from AND v.last_listed_at
                    AND time > s.after AND time <= s.until
            ) listed
            WHERE v.template = s.template
        ) seen
        WHERE seen.first IS NOT NULL GROUP BY s.number, s.after
    """


@fetch_rows
def latest(*, searches: Rows[SightingSearch], limit: int) -> str:
    """List the newest sightings of each template that a search finds, as the search's number and the time."""
    return f"""
        {_SEARCHES}
        SELECT DISTINCT s.number, extract(epoch FROM seen.time)::float8
        FROM search s, LATERAL (
            (
                SELECT last_at AS time FROM occurrence
                WHERE template = s.template AND last_at > s.after AND last_at <= s.until
                    AND (completed OR s.counts_unfinished)
                ORDER BY last_at DESC LIMIT $limit
            )
            UNION ALL
            (
                SELECT d.time FROM validity_period v JOIN declared d
                    ON d.publisher = s.origin AND d.time BETWEEN v.valid_from AND v.last_listed_at
                WHERE v.template = s.template AND d.time > s.after AND d.time <= s.until
                ORDER BY d.time DESC LIMIT $limit
            )
        ) seen
    """


@fetch_column
def ended(*, searches: Rows[SightingSearch], origins: Sequence[bytes | None]) -> str:
    """List the searches whose claims, which were last made at `after`, had ended by `until`.

    A declared claim ends when it is retired. That of a job, which is given in `origins`, ends when the job completes a
    run that makes another claim with the same key.
    """
    return """
        SELECT number FROM unnest(
            $searches.number::integer[], $searches.name::bigint[], $searches.key::text[], $searches.fields::bytea[],
            $searches.value::text[], $searches.observed::boolean[], $searches.after::float8[],
            $searches.until::float8[], $origins::bytea[]
        ) given (number, name, key, fields, value, observed, after, until, origin)
        WHERE given.observed = EXISTS (
            SELECT FROM name n, LATERAL (SELECT * FROM claim WHERE name = n.id AND key = given.key OFFSET 0) c,
                LATERAL (SELECT t AS whole FROM template t WHERE id = c.template OFFSET 0) t,
                template_at(t.whole, to_timestamp(given.until)) state
            WHERE n.asset = (SELECT asset FROM name WHERE id = given.name) AND (t.whole).observed = given.observed
                AND CASE
                    WHEN given.observed THEN (t.whole).origin = given.origin AND c.value <> given.value
                        AND state.effective_at > to_timestamp(given.after)
                    ELSE (c.fields, c.value) IS NOT DISTINCT FROM (given.fields, given.value) AND state.live
                END
        )
    """
