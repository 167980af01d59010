-- Make room for formulas, schemas and evidence that follow time. The rebuild that follows an upgrade fills it in.

ALTER TABLE statement
    ADD constants bigint, ADD undated_constants bigint, ADD dates text NOT NULL DEFAULT '', ADD first_key bytea,
    ADD time_stated boolean NOT NULL DEFAULT true, ADD position_stated boolean NOT NULL DEFAULT false,
    ADD transaction_role text, ADD sets_autocommit boolean NOT NULL DEFAULT false,
    ADD undone boolean NOT NULL DEFAULT false, ADD kept_sql bytea;
CREATE INDEX statement_transaction ON statement (session, time) WHERE transaction_role IS NOT NULL;
CREATE INDEX statement_autocommit ON statement (session, time) WHERE sets_autocommit;
CREATE INDEX statement_first_key ON statement (first_key) WHERE first_key IS NOT NULL;
ALTER TABLE occurrence
    ADD constants bigint NOT NULL DEFAULT 0, ADD undated_constants bigint NOT NULL DEFAULT 0,
    ADD dates text NOT NULL DEFAULT '', ADD parent bytea, ADD exemplar bytea;
CREATE INDEX gap_missing_field ON gap (name) WHERE cause = 'missing_field';
CREATE INDEX occurrence_parent ON occurrence (parent, last_at) WHERE parent IS NOT NULL;
CREATE INDEX occurrence_exemplar ON occurrence (exemplar) WHERE exemplar IS NOT NULL;
ALTER TABLE template
    ADD constants bigint NOT NULL DEFAULT 0, ADD constants_vary boolean NOT NULL DEFAULT false,
    ADD failed boolean NOT NULL DEFAULT false, ADD streaming boolean NOT NULL DEFAULT false;
CREATE INDEX template_unparsed ON template (origin) WHERE claims_digest IS NULL;
ALTER TABLE graph_stats ADD incomplete text;
DROP VIEW open_gap;
ALTER TABLE gap ADD since timestamptz, ADD until timestamptz;
ALTER TABLE asset_detail ADD lost_fields boolean NOT NULL DEFAULT false;
CREATE INDEX asset_detail_lost_fields ON asset_detail (id) WHERE lost_fields;

-- `TableFacts` has a new format. An asset whose facts are empty is recomputed before a parser is told about it.
UPDATE asset_detail SET facts = '', digest = '';

-- A rebuild no longer uses the tasks with tags 7 and 10. If 0.1.0 was in the middle of one, its graph is incomplete.
UPDATE graph_stats SET incomplete = 'The graph is being derived again, because the upgrade interrupted a rebuild.'
WHERE EXISTS (SELECT FROM work_queue WHERE get_byte(task, 1) IN (7, 10) OR substring(task FROM 2 FOR 2) = '\x08c0');
DELETE FROM work_queue WHERE get_byte(task, 1) IN (7, 10);

CREATE TABLE pruned_declaration (
    publisher bytea NOT NULL,
    time      timestamptz NOT NULL,
    PRIMARY KEY (publisher, time)
);

CREATE TABLE retirement_queue (
    template       bigint PRIMARY KEY,
    last_successor bigint NOT NULL,
    retired_at     timestamptz
) WITH (vacuum_truncate = false);

CREATE TABLE failed_work (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    failed_at   timestamptz NOT NULL DEFAULT now(),
    description text NOT NULL,
    reason      text NOT NULL,
    task        bytea,
    template    bigint UNIQUE,
    subject     bytea
);
CREATE INDEX failed_work_subject ON failed_work (subject);
ALTER TABLE work_queue ADD retry_batch bigint;
CREATE INDEX work_queue_retry ON work_queue (retry_batch) WHERE retry_batch IS NOT NULL;
CREATE SEQUENCE retry_batch_number OWNED BY work_queue.retry_batch;
ALTER TABLE parse_queue ADD attempts integer NOT NULL DEFAULT 0, ADD retry_batch bigint;
CREATE INDEX parse_queue_retry ON parse_queue (retry_batch) WHERE retry_batch IS NOT NULL;

CREATE FUNCTION last_occurrence(templates bigint[], until timestamptz) RETURNS SETOF occurrence
LANGUAGE sql STABLE AS $$
    SELECT o.* FROM unnest(templates) t (id), LATERAL (
        SELECT * FROM occurrence WHERE template = t.id AND last_at <= until AND completed
        ORDER BY last_at DESC, constants DESC LIMIT 1
    ) o ORDER BY o.last_at DESC, o.key DESC LIMIT 1
$$;
CREATE FUNCTION next_occurrence(templates bigint[], after timestamptz) RETURNS SETOF occurrence
LANGUAGE sql STABLE AS $$
    SELECT o.* FROM unnest(templates) t (id), LATERAL (
        SELECT * FROM occurrence WHERE template = t.id AND last_at > after AND completed ORDER BY last_at LIMIT 1
    ) o ORDER BY o.last_at, o.key LIMIT 1
$$;

CREATE FUNCTION fixed_dates(o occurrence, rivals bigint[]) RETURNS text[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT CASE
            WHEN own.key IS NOT NULL THEN CASE WHEN date = split_part(own.dates, ' ', place::integer) THEN date END
            WHEN strpos((SELECT dates FROM last_occurrence(rivals, earlier)), date) > 0 THEN date
        END
        FROM string_to_table(o.dates, ' ') WITH ORDINALITY d (date, place) ORDER BY place
    )
    FROM coalesce(o.last_at - interval '2 days') earlier LEFT JOIN last_occurrence(ARRAY[o.template], earlier) own ON true
$$;

CREATE FUNCTION versions_of(template_id bigint) RETURNS TABLE (key bytea, version text) LANGUAGE sql STABLE AS $$
    WITH fixed AS MATERIALIZED (
        SELECT DISTINCT date, place FROM occurrence o, unnest(fixed_dates(o, '{}')) WITH ORDINALITY d (date, place)
        WHERE o.template = template_id AND o.dates <> '' AND date IS NOT NULL
    )
    SELECT key, undated_constants || ARRAY(
        SELECT CASE WHEN (date, place) IN (SELECT * FROM fixed) THEN date END
        FROM string_to_table(dates, ' ') WITH ORDINALITY d (date, place) ORDER BY place
    )::text
    FROM occurrence WHERE template = template_id
$$;

CREATE FUNCTION input_of(t template, wanted_constants bigint, until timestamptz) RETURNS bytea LANGUAGE sql STABLE AS $$
    SELECT coalesce((
        SELECT coalesce(nullif(o.input_ref, ''), (SELECT input_ref FROM occurrence WHERE key = o.exemplar))
        FROM occurrence o
        WHERE t.constants_vary AND o.template = t.id AND o.constants = wanted_constants AND o.last_at = (
            SELECT max(last_at) FROM occurrence
            WHERE template = t.id AND last_at <= until AND CASE WHEN constants = wanted_constants THEN true END
        )
        ORDER BY o.key DESC LIMIT 1
    ), t.input_ref)
$$;

CREATE FUNCTION template_at(t template, as_of timestamptz)
RETURNS TABLE (live boolean, last_seen timestamptz, effective_at timestamptz, constants bigint)
LANGUAGE sql STABLE AS $$
    SELECT t.live, t.last_seen, t.effective_at, t.constants
    WHERE as_of IS NULL OR (t.observed AND t.last_seen <= as_of)
    UNION ALL
    SELECT true,
        greatest(t.first_seen, ended.last_at, running.first_at, CASE WHEN t.streaming THEN running.seen_at END),
        greatest(completed.last_at, CASE WHEN t.streaming THEN running.seen_at END),
        coalesce(completed.constants, running.constants, t.constants)
    FROM (SELECT max(last_at) AS last_at FROM occurrence WHERE template = t.id AND last_at <= as_of) ended
    LEFT JOIN last_occurrence(ARRAY[t.id], as_of) completed ON true
    LEFT JOIN (
        SELECT first_at, constants, as_of AS seen_at FROM occurrence WHERE template = t.id AND last_at > as_of
        ORDER BY last_at LIMIT 1
    ) running ON running.first_at <= as_of
    WHERE t.observed AND t.first_seen <= as_of AND as_of < t.last_seen
    UNION ALL
    SELECT v.valid_until IS NULL OR v.valid_until > as_of,
        least(v.last_listed_at, greatest(
            (SELECT max(time) FROM declaration WHERE publisher = t.origin AND time <= as_of),
            (SELECT max(time) FROM pruned_declaration WHERE publisher = t.origin AND time <= as_of)
        )),
        v.valid_from, t.constants
    FROM (SELECT * FROM validity_period WHERE template = t.id AND valid_from <= as_of ORDER BY valid_from DESC LIMIT 1) v
    WHERE NOT t.observed AND as_of IS NOT NULL
$$;

CREATE FUNCTION last_whole_cycle(written bigint, truncations bigint[], loads bigint[], after timestamptz, until timestamptz)
RETURNS TABLE (loaded_at timestamptz) LANGUAGE sql STABLE AS $$
    SELECT load.last_at
    FROM (
        SELECT o.last_at FROM unnest(truncations) t (id), LATERAL (
            SELECT last_at FROM occurrence WHERE template = t.id AND last_at > after AND last_at <= until AND completed
            ORDER BY last_at DESC LIMIT 100
        ) o ORDER BY o.last_at DESC
    ) closing,
        last_occurrence(truncations, closing.last_at - interval '1 us') opening,
        last_occurrence(loads, closing.last_at - interval '1 us') load
    WHERE opening.last_at > after AND load.last_at >= opening.last_at AND NOT EXISTS (
        SELECT FROM name n JOIN claim c ON c.name = n.id JOIN template t ON t.id = c.template
        WHERE n.asset = written AND c.key IN ('written', 'attempted') AND t.failed AND EXISTS (
            SELECT FROM occurrence WHERE template = t.id AND last_at >= opening.last_at AND last_at < closing.last_at OFFSET 0
        ) OFFSET 0
    )
    ORDER BY closing.last_at DESC LIMIT 1
$$;

CREATE FUNCTION earlier_absences(
    written bigint, support bigint[], rivals bigint[], truncations bigint[], loads bigint[], absence interval, until timestamptz
) RETURNS TABLE (ended_at timestamptz) LANGUAGE sql STABLE AS $$
    SELECT back_at FROM (
        SELECT lag(last_at) OVER by_time AS left_at, lag(parent) OVER by_time AS left_parent,
            last_at AS back_at, parent AS back_parent
        FROM unnest(support) t (id), LATERAL (
            SELECT last_at, parent FROM occurrence WHERE template = t.id AND last_at <= until ORDER BY last_at DESC LIMIT 1000
        ) o
        WINDOW by_time AS (ORDER BY last_at, parent)
    ) pause
    WHERE CASE WHEN absence < 1.5 * (back_at - left_at) THEN EXISTS (
        SELECT FROM occurrence
        WHERE template = ANY (rivals) AND last_at > left_at AND last_at < back_at AND completed
            AND (parent IS NULL OR parent NOT IN (coalesce(left_parent, ''), coalesce(back_parent, '')))
    ) OR EXISTS (SELECT FROM last_whole_cycle(written, truncations, loads, left_at, back_at)) END
$$;

CREATE FUNCTION is_out_of_use(t template, written bigint, as_of timestamptz) RETURNS boolean LANGUAGE sql STABLE AS $$
    WITH own AS (
        SELECT last_seen, coalesce(as_of, 'infinity') AS until,
            ARRAY(SELECT upstream FROM evidence WHERE template = t.id AND downstream = written) AS upstreams,
            (SELECT parent FROM last_occurrence(ARRAY[t.id], last_seen)) AS parent
        FROM template_at(t, as_of)
    ), writer AS (
        SELECT w.id, w.observed, w.origin = t.origin AND w.source = t.source AS has_same_origin, state.effective_at,
            bool_or(upstream = ANY (own.upstreams)) AS reads_the_same, bool_or(upstream <> written) IS true AS loads,
            bool_or(replaces) AS replaces
        FROM own, (
            SELECT template, upstream, false AS replaces FROM evidence WHERE downstream = written AND NOT superseded
            UNION ALL
            SELECT c.template, NULL, c.value::jsonb ->> 'scope' = 'table' FROM name n JOIN claim c ON c.name = n.id
            WHERE n.asset = written AND c.key = 'defined'
        ) work JOIN template w ON w.id = work.template, template_at(w, as_of) state
        WHERE state.live AND state.effective_at IS NOT NULL GROUP BY 1, 2, 3, 4
    )
    SELECT EXISTS (
        SELECT FROM writer
        WHERE NOT observed AND replaces AND effective_at > own.last_seen AND (SELECT replaces FROM writer WHERE id = t.id)
    ) OR EXISTS (
        SELECT FROM writer w JOIN occurrence o ON o.template = w.id
        WHERE has_same_origin AND o.completed AND o.last_at > own.last_seen AND o.last_at <= until
            AND (o.parent = own.parent) IS NOT true
            -- A job's SQL from other tables takes over only with a whole cycle: its parent has ended, and no run failed.
            AND (reads_the_same OR loads AND t.source <> 'history' AND NOT EXISTS (
                SELECT FROM occurrence other JOIN template its ON its.id = other.template
                WHERE other.first_at <= until AND (
                    other.key = o.parent AND (other.last_at > until OR NOT (other.completed OR its.failed))
                    OR other.parent = o.parent AND its.origin = t.origin AND its.failed
                )
            ))
    ) OR EXISTS (
        SELECT FROM (
            SELECT array_agg(id) FILTER (WHERE has_same_origin AND reads_the_same) AS support,
                array_agg(id) FILTER (WHERE loads AND replaces AND NOT reads_the_same) AS rivals,
                array_agg(id) FILTER (WHERE replaces AND NOT loads) AS truncations,
                array_agg(id) FILTER (WHERE loads AND NOT reads_the_same) AS loads
            FROM writer WHERE observed
        ) w, greatest(
            (SELECT last_at FROM last_occurrence(rivals, until)),
            (SELECT loaded_at FROM last_whole_cycle(written, truncations, loads, own.last_seen, until))
        ) proved_at
        WHERE proved_at > own.last_seen AND NOT EXISTS (
            SELECT FROM earlier_absences(written, support, rivals, truncations, loads, proved_at - own.last_seen, until)
        )
    )
    FROM own
$$;

CREATE FUNCTION gaps_at(as_of timestamptz) RETURNS TABLE (
    id bytea, cause text, detail text, remedy text, asset bigint, source text, source_namespace text, source_name text,
    last_seen timestamptz
) LANGUAGE sql STABLE AS $$
    SELECT g.id, g.cause, g.detail, g.remedy, n.asset, t.source, t.namespace, t.name,
        CASE WHEN as_of IS NULL THEN t.last_seen ELSE (SELECT last_seen FROM template_at(t, as_of)) END
    FROM gap g LEFT JOIN name n ON n.id = g.name LEFT JOIN template t ON t.id = g.template
    WHERE CASE
            WHEN as_of IS NULL THEN t.live IS NOT false
            WHEN t.id IS NOT NULL THEN is_live_at(t, as_of)
            ELSE EXISTS (SELECT FROM claim c JOIN template s ON s.id = c.template WHERE c.name = n.id AND s.first_seen <= as_of)
        END
        AND n.excluded IS NOT true AND g.id <> ALL (ARRAY(SELECT gap FROM exclusion WHERE kind = 'gap'))
        AND CASE
            WHEN g.cause <> 'missing_field' THEN true
            WHEN tstzrange(g.since, g.until) @> coalesce(as_of, 'infinity'::timestamptz)
                THEN NOT (t.observed AND is_out_of_use(t, n.asset, as_of))
        END
$$;

CREATE INDEX claim_tier_1 ON claim (name) WHERE key = 'tier' AND value = '1';

CREATE FUNCTION assets_at(past jsonb) RETURNS TABLE (
    id bigint, datastore integer, anomalies integer, upstream_count integer, downstream_count integer, tier smallint,
    feeds_tier_1 boolean, has_evidence boolean, live boolean, external boolean, missing boolean, namespace text,
    name text, owners text[]
) LANGUAGE sql STABLE AS $$
    SELECT id, (a).datastore, (a).anomalies, (a).upstream_count, (a).downstream_count, (a).tier,
        (a).feeds_tier_1, (a).has_evidence, (a).live, (a).external, (a).missing, (a).namespace, (a).name, (a).owners
    FROM (
        SELECT id, CASE WHEN past ? id::text THEN jsonb_populate_record(asset, past -> id::text) ELSE asset END AS a
        FROM asset
    ) changed
$$;

CREATE FUNCTION search_text_at(past jsonb) RETURNS TABLE (id bigint, names text, fields text) LANGUAGE sql STABLE AS $$
    SELECT id,
        CASE WHEN past -> id::text ? 'names' THEN past -> id::text ->> 'names' ELSE names END,
        CASE WHEN past -> id::text ? 'fields' THEN past -> id::text ->> 'fields' ELSE fields END
    FROM asset_search
$$;

-- Record which file an inventory came from. The next load takes over what 0.1.0 stored without one.
ALTER TABLE publisher ADD schemas_until jsonb;
ALTER TABLE declaration ADD file text, ADD schemas jsonb;
UPDATE declaration d SET file = '' FROM publisher p WHERE p.key = d.publisher AND p.part IN ('columns', 'definitions');

CREATE FUNCTION is_declared_at(template_id bigint, as_of timestamptz) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (
        SELECT FROM validity_period v
        WHERE v.template = template_id AND v.valid_from <= as_of AND (v.valid_until IS NULL OR v.valid_until > as_of)
    )
$$;

CREATE OR REPLACE FUNCTION is_live_at(t template, as_of timestamptz) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT CASE
        WHEN as_of IS NULL THEN t.live
        WHEN t.observed THEN t.first_seen <= as_of
        ELSE is_declared_at(t.id, as_of)
    END
$$;
