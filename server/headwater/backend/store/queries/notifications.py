"""Queries on `notification_rule` and `notification`, which record what each of the agents' rules has said."""

from collections.abc import Sequence

from headwater.backend.store.named_query import Keys, Rows, execute, fetch_column, fetch_rows, fetch_value
from headwater.backend.store.queries.incidents import assets_below


@fetch_value
def hold_rule(*, rule: str, holder: str, seconds: float) -> str:
    """Hold a rule for some time, unless another agent does. Returns true if it is now held, and otherwise None."""
    return """
        INSERT INTO notification_rule AS r (name, holder, held_until)
        VALUES ($rule, $holder, now() + $seconds::float8 * interval '1 second')
        ON CONFLICT (name) DO UPDATE SET (holder, held_until) = (excluded.holder, excluded.held_until)
        WHERE r.holder = excluded.holder OR r.held_until <= now() RETURNING true
    """


@fetch_column
def to_close(*, rule: str) -> str:
    """List the incidents that a rule has announced, and that have closed since."""
    return """
        SELECT i.id FROM notification n JOIN incident i ON i.id = n.incident
        WHERE n.rule = $rule AND n.is_open AND i.closed_at IS NOT NULL ORDER BY i.id
    """


@fetch_rows
def to_open(*, rule: str, reasons: Sequence[str], delay_seconds: float, max_age_seconds: float) -> str:
    """List the incidents that a rule may have to announce, oldest first.

    One that has closed is still news if the server saw it open for long enough, as while the agent was stopped. An
    incident's age is taken when the server or the rule first saw it, and it then stays news for a week.
    """
    return """
        SELECT i.id, i.reason, i.problems, i.closed_at IS NULL AS is_open, coalesce(n.was_sent, false) AS was_sent,
            now() - i.noticed_open_at AS known_for
        FROM notification_rule r, incident i LEFT JOIN notification n ON (n.incident, n.rule) = (i.id, $rule)
        WHERE r.name = $rule AND i.withdrawn_at IS NULL
            AND i.seen_at > now() - $max_age_seconds::float8 * interval '1 second' - interval '7 days'
            AND i.seen_at > greatest(i.noticed_open_at, r.created_at) - $max_age_seconds * interval '1 second'
            AND i.noticed_open_at + $delay_seconds::float8 * interval '1 second' <= coalesce(i.noticed_closed_at, now())
            AND CASE WHEN i.closed_at IS NULL THEN n.is_open IS NOT true
                ELSE n.rule IS NULL AND i.noticed_closed_at > r.created_at END
            AND (cardinality($reasons::text[]) = 0 OR i.reason = ANY ($reasons))
        ORDER BY i.opened_at, i.id
    """


@fetch_column
def matching(
    *, incidents: Keys[int], owners: Sequence[str], tiers: Sequence[int], datastores: Sequence[int], downstream: bool
) -> str:
    """Find which of these incidents reach an asset that meets all three conditions. An empty list allows anything."""
    return f"""
        SELECT i.id FROM incident i WHERE i.id = ANY ($incidents::bigint[]) AND (
            SELECT true FROM (SELECT i.asset UNION ALL ({assets_below("i.id", "$downstream")})) reached (id), LATERAL (
                SELECT FROM asset a WHERE a.id = reached.id
                    AND (cardinality($tiers::integer[]) = 0 OR a.tier = ANY ($tiers))
                    AND (cardinality($datastores::integer[]) = 0 OR a.datastore = ANY ($datastores))
                    AND (cardinality($owners::text[]) = 0 OR EXISTS (
                        SELECT FROM unnest(a.owners) own, unnest($owners) wanted WHERE lower(own) = lower(wanted)
                    )) OFFSET 0
            ) found LIMIT 1
        )
    """


@execute
def record(*, rule: str, incidents: Rows[tuple[int, bool]], was_sent: bool) -> str:
    """Record for each incident whether the rule last called it open. One that was merged passes that on to its heir."""
    return """
        INSERT INTO notification
        SELECT coalesce(CASE WHEN given.is_open THEN i.merged_into END, i.id), $rule, bool_or(given.is_open), $was_sent
        FROM unnest($incidents.0::bigint[], $incidents.1::boolean[]) given (id, is_open) JOIN incident i USING (id)
        GROUP BY 1
        ON CONFLICT (incident, rule) DO UPDATE SET (is_open, was_sent) = (excluded.is_open, excluded.was_sent)
    """


@execute
def follow_merges(*, merged: Keys[int]) -> str:
    """Count what was said about these incidents as said about those that they were merged into."""
    return """
        WITH moved AS (DELETE FROM notification WHERE incident = ANY ($merged::bigint[]) RETURNING *)
        INSERT INTO notification
        SELECT DISTINCT i.merged_into, moved.rule, true, true FROM moved JOIN incident i ON i.id = moved.incident
        WHERE moved.is_open
        ON CONFLICT (incident, rule) DO UPDATE SET (is_open, was_sent) = (true, true)
    """
