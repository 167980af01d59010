-- Headwater's whole schema, for PostgreSQL 15 or later. `headwater migrate` applies it; so can psql.
--
-- There are three parts: what people set up, the input as it arrived, and what is derived from those two.
-- `headwater rebuild` empties the third part and derives it again.
--
-- Keys of type bytea are hashes, as real names outgrow an index row. Columns marked "packed" hold zstd, and those
-- marked "struct" hold MessagePack. There are no foreign keys: one writer keeps the derived tables in step.

CREATE TABLE installation (
    one     boolean PRIMARY KEY DEFAULT true CHECK (one),
    version integer NOT NULL,
    -- Changes when content is deleted or a backup is restored, which tells each server to forget what it knows.
    epoch   uuid NOT NULL DEFAULT gen_random_uuid(),
    -- The newest analyser that any server has brought. Older servers then leave the graph to the newer.
    analyser         integer NOT NULL DEFAULT 0,
    pruned_before    timestamptz,  -- events and statements dated earlier are refused
    pruned_at        timestamptz,  -- when the latest prune began
    compacted_before timestamptz   -- months that end by then have given back their space
);
INSERT INTO installation (version) VALUES (1);


-- What people set up ---------------------------------------------------------------------------------------------

CREATE TABLE api_key (
    id         integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name       text NOT NULL,
    role       text NOT NULL CHECK (role IN ('producer', 'viewer', 'manager', 'admin')),
    hash       bytea NOT NULL UNIQUE,  -- SHA-256 of a random key
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz
);
CREATE UNIQUE INDEX api_key_name ON api_key (name) WHERE revoked_at IS NULL;

CREATE TABLE datastore (
    id                integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name              text NOT NULL UNIQUE,
    namespaces        text[] NOT NULL,  -- normalised; history and inventories are kept under the first
    database          text,
    schema            text,
    path              text,
    kind              text NOT NULL CHECK (kind IN ('source', 'enrichment')),
    shards            text[] NOT NULL,
    landing           text[] NOT NULL DEFAULT '{}',  -- patterns of the schemas and tables in which data lands
    history           jsonb NOT NULL,   -- which statements count, and whether they are only audited
    last_sync         jsonb,
    sync_requested_at timestamptz,
    created_at        timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE exclusion (
    id               integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind             text NOT NULL CHECK (kind IN ('connection', 'gap', 'alias', 'datasets', 'jobs')),
    upstream         bigint,  -- a connection's ends, as ids of names
    downstream       bigint,
    upstream_field   text,
    downstream_field text,
    gap              bytea,
    namespace        text,    -- an alias, or a pair of glob patterns
    name             text,
    reason           text NOT NULL,
    created_by       text NOT NULL,
    created_at       timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE audit (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    time    timestamptz NOT NULL DEFAULT now(),
    actor   text NOT NULL,
    action  text NOT NULL,
    subject text NOT NULL,
    detail  text NOT NULL  -- JSON
);

-- Every spelling ever seen. Its id is permanent, which is what keeps assets' ids through merges, splits and rebuilds.
CREATE TABLE name (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    hash      bytea NOT NULL UNIQUE,
    namespace text NOT NULL,
    name      text NOT NULL,
    -- Derived. Names of one kin differ only in case, in a datastore's namespaces or in a shard's date.
    kin       bytea NOT NULL,
    datastore integer,
    asset     bigint,  -- the lowest id among the names that mean the same dataset
    excluded  boolean NOT NULL DEFAULT false
);
CREATE INDEX name_kin ON name (kin);
CREATE INDEX name_asset ON name (asset);


-- The input, as it arrived ---------------------------------------------------------------------------------------

-- Whatever repeats, once: an event's job and datasets, a declared entry, a declaration's list of entries.
CREATE TABLE content (
    hash       bytea PRIMARY KEY,
    body       bytea NOT NULL,  -- packed
    offered_at timestamptz      -- for an event's: when a server last sent it. A prune spares what came since it began
);
ALTER TABLE content ALTER body SET STORAGE EXTERNAL;

CREATE TABLE event (
    time    timestamptz NOT NULL,
    hash    bigint NOT NULL,  -- of the whole event, so that one sent twice is stored once
    api_key integer,
    subject bytea NOT NULL,   -- its run's key; for a job or dataset event, its content's hash
    content bytea NOT NULL,
    rest    bytea NOT NULL,   -- packed
    PRIMARY KEY (time, hash)
) PARTITION BY RANGE (time);
ALTER TABLE event ALTER rest SET STORAGE EXTERNAL;
CREATE INDEX event_subject ON event (subject);

-- The latest refused events, so that someone wiring up a producer can see why.
CREATE TABLE refusal (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    time    timestamptz NOT NULL DEFAULT now(),
    api_key integer,
    reason  text NOT NULL,
    job     text
);

CREATE TABLE statement (
    time      timestamptz NOT NULL,
    position  bigint NOT NULL,
    api_key   integer,
    failed    boolean NOT NULL,
    writes    boolean NOT NULL,
    marks     boolean NOT NULL,  -- it has rows in `mark`
    key       bytea NOT NULL,    -- unique, as history is stored under a lock for its namespace
    session   bytea NOT NULL,    -- its own key when it has no session
    shape     bytea NOT NULL,
    namespace text NOT NULL,
    datastore text NOT NULL,
    given_id  text,
    database  text,
    schema    text,
    username  text,
    dbt_node  text,
    sql       bytea NOT NULL,    -- packed; empty when only the warehouse's own record of it has arrived
    annex     bytea,             -- struct: that record, a destination table, or why the text is not whole
    -- Derived, and null for a statement that stands alone. Before `pruned_before` they are final.
    head      bytea,             -- the first of the statements that it replays with
    defaults  bytea,             -- struct: the defaults in force, where an earlier USE changed them
    PRIMARY KEY (key, time)
) PARTITION BY RANGE (time);
ALTER TABLE statement ALTER sql SET STORAGE EXTERNAL;
CREATE INDEX statement_session ON statement (session, time);
CREATE INDEX statement_marks ON statement (session) WHERE marks;
CREATE INDEX statement_head ON statement (head) WHERE head IS NOT NULL;
CREATE INDEX statement_dbt_node ON statement (hashtextextended(dbt_node, 0), time) WHERE dbt_node IS NOT NULL;

-- Where in a session each table was made, renamed or dropped, so that a long session is never read whole.
CREATE TABLE mark (
    name      bigint NOT NULL,  -- a hash of the session and the table; the empty table name marks a USE
    time      timestamptz NOT NULL,
    position  bigint NOT NULL,
    statement bytea NOT NULL,
    PRIMARY KEY (name, time, position, statement)
);
CREATE INDEX mark_statement ON mark (statement);

-- Events and statements have a partition for each month, which the first input of that month brings into being.
CREATE TABLE event_early PARTITION OF event FOR VALUES FROM (MINVALUE) TO ('2020-01-01 00:00+00');
CREATE TABLE statement_early PARTITION OF statement FOR VALUES FROM (MINVALUE) TO ('2020-01-01 00:00+00');

CREATE FUNCTION add_month(parent text, first_day date) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    child text := parent || to_char(first_day, '_YYYY_MM');
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('headwater'), 4);
    IF NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename = child) THEN
        -- Attached, since CREATE … PARTITION OF would stop every read and write of the parent.
        EXECUTE format('CREATE TABLE %I (LIKE %I INCLUDING STORAGE)', child, parent);
        EXECUTE format(
            'ALTER TABLE %I ATTACH PARTITION %I FOR VALUES FROM (%L) TO (%L)', parent, child,
            first_day::timestamp AT TIME ZONE 'UTC', (first_day + interval '1 month') AT TIME ZONE 'UTC'
        );
    END IF;
END $$;

-- Rewrites the first month that a prune has newly passed, which gives its space back, and says whether there was one.
-- A month that is in use waits for the next prune.
CREATE FUNCTION compact_month(before timestamptz) RETURNS boolean LANGUAGE plpgsql
SET lock_timeout = '1s' SET timezone = 'UTC' SET enable_sort = off AS $$
DECLARE
    month record;
BEGIN
    FOR month IN
        SELECT c.oid::regclass AS child, (SELECT relname FROM pg_class WHERE oid = i.indexrelid) AS key, ends
        FROM pg_inherits h JOIN pg_class c ON c.oid = h.inhrelid JOIN pg_index i ON i.indrelid = c.oid AND i.indisprimary,
            CAST(substring(pg_get_expr(c.relpartbound, c.oid) FROM 'TO \(''(.*)''\)') AS timestamptz) ends
        WHERE h.inhparent IN ('event'::regclass, 'statement'::regclass) AND ends <= before
            AND ends > (SELECT coalesce(compacted_before, '-infinity') FROM installation)
        ORDER BY ends FETCH FIRST ROW WITH TIES
    LOOP
        EXECUTE format('CLUSTER %s USING %I', month.child, month.key);
        UPDATE installation SET compacted_before = month.ends;
    END LOOP;
    RETURN FOUND;
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
    RETURN false;
END $$;

-- How many pruned runs, or groups of statements, the example that was kept stands for.
CREATE TABLE pruned (
    example bytea PRIMARY KEY,
    repeats bigint NOT NULL
);

-- For audits: what is left of a pruned run, for each name that it wrote.
CREATE TABLE pruned_write (
    name          bigint NOT NULL,
    last_at       timestamptz NOT NULL,
    started_at    timestamptz,
    ended_at      timestamptz,
    rows          bigint,
    api_key       integer,
    completed     boolean NOT NULL,
    run           bytea NOT NULL,
    run_id        text NOT NULL,
    state         text NOT NULL,
    job_namespace text NOT NULL,
    job_name      text NOT NULL,
    PRIMARY KEY (name, last_at, run)
);
CREATE INDEX pruned_write_run ON pruned_write (run);

-- Anything that declares: half of an inventory, a catalog, a dbt project, a job's static event, one edit by a person.
CREATE TABLE publisher (
    key            bytea PRIMARY KEY,
    source         text NOT NULL,
    name           text NOT NULL,
    datastore      integer,
    part           text,         -- of a datastore: columns, definitions or computed
    -- Derived.
    applied_until  timestamptz,  -- the time of the newest declaration that `span` reflects
    complete_until timestamptz   -- and that of the newest complete one
);
CREATE INDEX publisher_datastore ON publisher (datastore) WHERE datastore IS NOT NULL;

CREATE TABLE declaration (
    publisher bytea NOT NULL,
    time      timestamptz NOT NULL,
    complete  boolean NOT NULL,
    entries   bytea NOT NULL,  -- content: the hashes of its entries, end to end
    api_key   integer,
    PRIMARY KEY (publisher, time, complete, entries)
);

-- Parts of a large declaration, until all have arrived.
CREATE TABLE upload_part (
    upload      bytea NOT NULL,
    number      integer NOT NULL,
    total       integer NOT NULL,
    digest      bytea NOT NULL,
    body        bytea,  -- struct; null once all have arrived, when the row only tells a part that is sent again
    received_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (upload, number)
);


-- The queues that `pending` counts -------------------------------------------------------------------------------

CREATE TABLE work (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    weight      integer NOT NULL,
    events      integer NOT NULL DEFAULT 0,  -- stored with it, and not yet in `tally`
    attempts    integer NOT NULL DEFAULT 0,
    not_before  timestamptz NOT NULL DEFAULT '-infinity',
    catching_up boolean NOT NULL DEFAULT false,  -- a step of a rebuild, or one to try again: a prune waits for it
    task        bytea NOT NULL  -- struct
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000, vacuum_truncate = false);
ALTER TABLE work ALTER task SET STORAGE EXTERNAL;

-- Patterns that are new, or that depend on something that has changed.
CREATE TABLE unread (
    pattern    bigint PRIMARY KEY,
    not_before timestamptz NOT NULL DEFAULT '-infinity'
) WITH (vacuum_truncate = false);
CREATE INDEX unread_due ON unread (not_before, pattern);


-- What is derived ------------------------------------------------------------------------------------------------

CREATE TABLE tally (
    one         boolean PRIMARY KEY DEFAULT true CHECK (one),
    events      bigint NOT NULL DEFAULT 0,
    runs        bigint NOT NULL DEFAULT 0,
    assets      bigint NOT NULL DEFAULT 0,
    connections bigint NOT NULL DEFAULT 0,
    gaps        bigint NOT NULL DEFAULT 0,
    revision    bigint NOT NULL DEFAULT 0,
    state       uuid NOT NULL DEFAULT gen_random_uuid(),  -- changes with `revision`, whose numbers recur after a failover
    shape       uuid NOT NULL DEFAULT gen_random_uuid()  -- changes with any row of `asset` or `connection`
);
INSERT INTO tally DEFAULT VALUES;

-- The latest batches that changed more than dates, so that each server can tell what it must read again.
CREATE TABLE revision (
    number  bigint PRIMARY KEY,
    follows uuid NOT NULL,  -- the `state` before it
    assets  bigint[]        -- whose row, claims, connections or incoming evidence it changed; null for any
);

CREATE TABLE job (
    key       bytea PRIMARY KEY,
    namespace text NOT NULL,
    name      text NOT NULL,
    last_at   timestamptz NOT NULL
) WITH (fillfactor = 70);

CREATE TABLE run (
    first_at    timestamptz NOT NULL,
    last_at     timestamptz NOT NULL,
    started_at  timestamptz,
    ended_at    timestamptz,
    rows        bigint,
    lends_sql   boolean NOT NULL,   -- it names no dataset, so its SQL is its parent's to claim
    has_outputs boolean NOT NULL,
    key         bytea PRIMARY KEY,  -- a hash of the run id and then one of the job, so either finds it
    job         bytea NOT NULL,
    parent      bytea,
    run_id      text NOT NULL,
    state       text NOT NULL,
    error       text,
    query_id    text,
    pieces      bytea NOT NULL      -- struct: what merging a further event needs
);
CREATE INDEX run_newest ON run (first_at, key);
CREATE INDEX run_job ON run (job, first_at, key);
CREATE INDEX run_parent ON run (parent) WHERE parent IS NOT NULL;
CREATE INDEX run_query ON run (query_id) WHERE query_id IS NOT NULL;

-- What a run, some linked statements or a declared entry says, shared by all its repeats. Dates are kept here alone,
-- so a repeat writes no asset and no connection.
CREATE TABLE pattern (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    first_seen   timestamptz NOT NULL,
    last_seen    timestamptz NOT NULL,
    effective_at timestamptz,  -- when it last completed; if declared, when its present or last span began
    count        bigint NOT NULL,
    -- Its reading rests on the inventories of its time, and holds while last_seen, in seconds, is within these.
    holds_after  double precision NOT NULL DEFAULT '-infinity',
    holds_until  double precision NOT NULL DEFAULT 'infinity',
    observed     boolean NOT NULL,
    live         boolean NOT NULL,
    hash         bytea NOT NULL UNIQUE,
    source       text NOT NULL,
    namespace    text,            -- of its job
    name         text NOT NULL,   -- its job, datastore, project, catalog or person
    origin       bytea NOT NULL,  -- the key of its job or publisher
    example      bytea,           -- its earliest occurrence
    recipe       bytea NOT NULL,  -- struct: the input to read
    digest       bytea            -- of the claims that it gave
) WITH (fillfactor = 70);
CREATE INDEX pattern_origin ON pattern (origin);

-- One run, or one group of linked statements, of an observed pattern.
CREATE TABLE occurrence (
    pattern   bigint NOT NULL,
    first_at  timestamptz NOT NULL,
    last_at   timestamptz NOT NULL,
    completed boolean NOT NULL,
    key       bytea PRIMARY KEY,  -- of the run, or of the first statement
    recipe    bytea NOT NULL      -- struct
);
CREATE INDEX occurrence_pattern ON occurrence (pattern, last_at);

-- When a declared pattern was live.
CREATE TABLE span (
    pattern bigint NOT NULL,
    since   timestamptz NOT NULL,
    listed  timestamptz NOT NULL,  -- the last declaration of this span that held it
    until   timestamptz,
    PRIMARY KEY (pattern, since)
);

-- Claims of fields, of sameness and of properties.
CREATE TABLE claim (
    pattern bigint NOT NULL,
    name    bigint NOT NULL,
    other   bigint,
    key     text NOT NULL,
    value   text,  -- JSON
    fields  bytea  -- a field_list
);
CREATE INDEX claim_pattern ON claim (pattern);
CREATE INDEX claim_name ON claim (name, key);
CREATE INDEX claim_other ON claim (other) WHERE other IS NOT NULL;

CREATE TABLE field_list (
    hash bytea PRIMARY KEY,
    body bytea NOT NULL  -- packed struct
);

-- Claims of flow: one pattern's evidence for one connection.
CREATE TABLE evidence (
    pattern         bigint NOT NULL,
    upstream_name   bigint NOT NULL,
    downstream_name bigint NOT NULL,
    upstream        bigint NOT NULL,   -- the assets that those names mean today
    downstream      bigint NOT NULL,
    inferred        boolean NOT NULL,
    superseded      boolean NOT NULL,
    audited         boolean NOT NULL,  -- from history that is only audited
    drawn           boolean NOT NULL,  -- neither audited, nor excluded, nor a table feeding itself
    fields          bytea,             -- struct
    PRIMARY KEY (pattern, upstream_name, downstream_name)
);
CREATE INDEX evidence_pair ON evidence (downstream, upstream);
CREATE INDEX evidence_upstream ON evidence (upstream);

-- A gap that a pattern claims; or, with no pattern, one that comes of grouping names.
CREATE TABLE gap (
    pattern bigint,
    name    bigint,
    id      bytea NOT NULL,  -- the same for every pattern of one source that has this gap
    cause   text NOT NULL,
    detail  text NOT NULL,
    remedy  text NOT NULL
);
CREATE INDEX gap_id ON gap (id);
CREATE INDEX gap_pattern ON gap (pattern);
CREATE INDEX gap_name ON gap (name);

-- Every name that reading a pattern looked up, found or not.
CREATE TABLE dependency (
    pattern bigint NOT NULL,
    name    bigint NOT NULL,
    PRIMARY KEY (pattern, name)
);
CREATE INDEX dependency_name ON dependency (name);

-- One row for each group of names. A group that was only ever looked up is neither `known` nor `live`.
CREATE TABLE asset (
    id               bigint PRIMARY KEY,
    datastore        integer,
    anomalies        integer NOT NULL,
    upstream_count   integer NOT NULL DEFAULT 0,
    downstream_count integer NOT NULL DEFAULT 0,
    tier             smallint,
    feeds_tier_1     boolean NOT NULL DEFAULT false,  -- by live connections, at any depth
    known            boolean NOT NULL,  -- some evidence, live or retired, names it
    live             boolean NOT NULL,
    external         boolean NOT NULL,
    missing          boolean NOT NULL,
    dated            boolean NOT NULL,  -- a mere repeat can change it, as when two sources give different owners
    namespace        text NOT NULL,
    name             text NOT NULL,
    type             text NOT NULL,
    owners           text[] NOT NULL
) WITH (fillfactor = 80);
CREATE INDEX asset_datastore ON asset (datastore, id);
CREATE INDEX asset_dated ON asset (id) WHERE dated;

-- The wide half of an asset, which walks do not read.
CREATE TABLE asset_detail (
    id     bigint PRIMARY KEY,
    digest bytea NOT NULL,  -- of both halves
    facts  bytea NOT NULL,  -- struct: what parsers may ask about it
    detail bytea NOT NULL   -- struct: fields, aliases, tags, checks and the like
);

-- What search finds a live asset by, in lower case and one a line. Apart, as thousands of assets share a field's name.
CREATE TABLE asset_words (
    id     bigint PRIMARY KEY,
    names  text NOT NULL,
    fields text NOT NULL
);

-- Search works without the trigram index, only more slowly, so a server that lacks the extension is no obstacle.
DO $$
BEGIN
    CREATE EXTENSION IF NOT EXISTS pg_trgm;
    -- Every search reads the whole list of pending entries, so it is kept short.
    CREATE INDEX asset_search ON asset_words USING gin (names gin_trgm_ops, fields gin_trgm_ops)
        WITH (gin_pending_list_limit = 128);
EXCEPTION WHEN undefined_file OR feature_not_supported OR insufficient_privilege OR undefined_object THEN
    RAISE NOTICE 'pg_trgm is not available, so search will scan';
END $$;

CREATE TABLE connection (
    upstream   bigint NOT NULL,
    downstream bigint NOT NULL,
    live       boolean NOT NULL,  -- false when only retired evidence is left, which `as_of` can still select
    PRIMARY KEY (upstream, downstream)
);
CREATE INDEX connection_downstream ON connection (downstream, upstream);

-- What the analyser made of a script, by a hash of the script, the schemas that it was given and its version.
CREATE TABLE analysis (
    key  bytea PRIMARY KEY,
    body bytea NOT NULL  -- packed struct
);

-- Exclusions of whole connections, under today's assets.
CREATE VIEW excluded_connection AS
SELECT up.asset AS upstream, down.asset AS downstream
FROM exclusion x JOIN name up ON up.id = x.upstream JOIN name down ON down.id = x.downstream
WHERE x.kind = 'connection' AND x.upstream_field IS NULL AND up.asset IS NOT NULL AND down.asset IS NOT NULL;

-- The gaps that people see.
CREATE VIEW open_gap AS
SELECT g.*, n.asset, p.source, p.namespace AS source_namespace, p.name AS source_name, p.origin, p.last_seen
FROM gap g LEFT JOIN name n ON n.id = g.name LEFT JOIN pattern p ON p.id = g.pattern
WHERE p.live IS NOT false AND n.excluded IS NOT true AND g.id <> ALL (ARRAY(SELECT gap FROM exclusion WHERE kind = 'gap'));

-- Whether a pattern's evidence counts at a moment, or today when that is null.
CREATE FUNCTION counts_at(p pattern, moment timestamptz) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT CASE
        WHEN moment IS NULL THEN p.live
        WHEN p.observed THEN p.first_seen <= moment
        ELSE EXISTS (
            SELECT FROM span s WHERE s.pattern = p.id AND s.since <= moment AND (s.until IS NULL OR s.until > moment)
        )
    END
$$;

-- The connections at a moment, or today's when that is null. The planner sees through it, and keeps only one half.
CREATE FUNCTION drawn_at(moment timestamptz) RETURNS TABLE (upstream bigint, downstream bigint) LANGUAGE sql STABLE AS $$
    SELECT c.upstream, c.downstream FROM connection c WHERE moment IS NULL AND c.live
    UNION ALL
    SELECT c.upstream, c.downstream FROM connection c WHERE moment IS NOT NULL AND EXISTS (
        SELECT FROM evidence e JOIN pattern p ON p.id = e.pattern
        WHERE (e.downstream, e.upstream) = (c.downstream, c.upstream) AND e.drawn AND counts_at(p, moment)
    )
$$;
