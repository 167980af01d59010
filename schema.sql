-- Headwater's whole schema, for PostgreSQL 15 or later. `headwater migrate` applies it, and so can psql.
--
-- There are five parts: what people set up, the input as it arrived, the writer's queues, incidents, and the graph.
-- `headwater rebuild` derives the last part again, in place. docs/glossary.md defines the terms.
--
-- Keys of type bytea are hashes, because real names can be too long for an index row. A column described as compressed
-- holds zstd, and one that names a Python class holds that class as MessagePack. There are no foreign keys, because a
-- single writer keeps the derived tables consistent.

-- Every release reads `version` and `analyser` to decide whether it may use the database, so they keep their names.
CREATE TABLE installation (
    one     boolean PRIMARY KEY DEFAULT true CHECK (one),
    version integer NOT NULL,
    -- Changes when content is deleted or a backup is restored. Each server then forgets what it has cached.
    epoch   uuid NOT NULL DEFAULT gen_random_uuid(),
    -- The newest version of the SQL analyser that any server has brought. Servers with an older one stop deriving.
    analyser         integer NOT NULL DEFAULT 0,
    pruned_before    timestamptz,  -- events and statements dated earlier are refused
    pruned_at        timestamptz,  -- when the latest prune began
    compacted_before timestamptz,  -- the months that end by this time have been rewritten to free their space
    -- An earlier release stored some of the input, and no rebuild has masked it yet. Answers are masked until one has.
    masking_due      boolean NOT NULL DEFAULT false
);
INSERT INTO installation (version) VALUES (20);


-- What people set up ---------------------------------------------------------------------------------------------

CREATE TABLE api_key (
    id         integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name       text NOT NULL,
    role       text NOT NULL CHECK (role IN ('producer', 'viewer', 'manager', 'admin')),
    hash       bytea NOT NULL UNIQUE,  -- SHA-256 of a random key
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz,
    scope      jsonb  -- Scope; null if only its role limits the key
);
CREATE UNIQUE INDEX api_key_name ON api_key (name) WHERE revoked_at IS NULL;

-- The sessions of people who have signed in by single sign-on. An unlogged table is left out of replicas and backups,
-- so a failover or a restore cannot bring back a session that has ended.
CREATE UNLOGGED TABLE browser_session (
    hash       bytea PRIMARY KEY,  -- SHA-256 of the random token in the browser's cookie
    name       text NOT NULL,
    groups     text[] NOT NULL,  -- those of the person's groups that had a role when they signed in
    expires_at timestamptz NOT NULL
);

CREATE TABLE datastore (
    id                integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name              text NOT NULL UNIQUE,
    namespaces        text[] NOT NULL,  -- normalised; history and inventories are stored under the first
    database          text,
    schema            text,
    path              text,
    kind              text NOT NULL CHECK (kind IN ('source', 'enrichment')),
    shards            text[] NOT NULL,  -- glob patterns of the tables whose date suffix is dropped
    landing           text[] NOT NULL DEFAULT '{}',  -- glob patterns of the schemas and tables in which data lands
    history           jsonb NOT NULL,   -- HistoryRules: which statements count, and whether they are only audited
    last_sync         jsonb,
    sync_requested_at timestamptz,
    created_at        timestamptz NOT NULL DEFAULT now(),
    mappings          jsonb NOT NULL DEFAULT '[]'  -- a list of NameMapping, which turn other tools' names into its own
);

-- A person's word that two normalised names are one dataset. Neither needs a row in `name`.
CREATE TABLE alias (
    id                integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    namespace         text NOT NULL,
    name              text NOT NULL,
    same_as_namespace text NOT NULL,
    same_as_name      text NOT NULL,
    reason            text NOT NULL,
    created_by        text NOT NULL,
    created_at        timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE exclusion (
    id               integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind             text NOT NULL CHECK (kind IN ('connection', 'gap', 'alias', 'datasets', 'jobs', 'fold', 'job_fold')),
    upstream         bigint,  -- for a connection: its two ends, as ids of names
    downstream       bigint,
    upstream_field   text,
    downstream_field text,
    gap              bytea,
    namespace        text,    -- for an alias: its name; for datasets, jobs or their folds: two glob patterns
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

-- Every spelling of a dataset's name that was ever seen. A name keeps its id for good, and an asset takes its id from
-- its names, so links to an asset survive merges, splits and rebuilds.
CREATE TABLE name (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    hash      bytea NOT NULL UNIQUE,
    namespace text NOT NULL,
    name      text NOT NULL,
    -- The other columns are derived. Two names have the same match key if they differ only in letter case, in which
    -- of a datastore's namespaces they use, or in a shard's date, or if a mapping or an alias joins them.
    match_key bytea NOT NULL,
    datastore integer,
    asset     bigint,  -- the lowest id among the names that mean the same dataset
    excluded  boolean NOT NULL DEFAULT false
);
CREATE INDEX name_match_key ON name (match_key);
CREATE INDEX name_asset ON name (asset);


-- The input, as it arrived ---------------------------------------------------------------------------------------

-- Input records the keys that sent it, so that a purge of one key leaves what the others sent. `api_key` is the first
-- of them. `senders` lists them all in order of id, and is null while there is only one. In it, 0 stands for no key.
CREATE FUNCTION senders_of(api_key integer, senders integer[]) RETURNS integer[] LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(senders, ARRAY[coalesce(api_key, 0)])
$$;

-- Documents that repeat, each stored once under its hash. A document is an event's job and datasets, a declared entry,
-- or a declaration's list of entries.
CREATE TABLE content (
    hash         bytea PRIMARY KEY,
    body         bytea NOT NULL,  -- compressed
    last_sent_at timestamptz      -- for an event's content: when a server last sent it, so that a prune keeps it
);
ALTER TABLE content ALTER body SET STORAGE EXTERNAL;

CREATE TABLE event (
    time     timestamptz NOT NULL,
    hash     bigint NOT NULL,  -- of the whole event, so that an event sent twice is stored once
    api_key  integer,
    subject  bytea NOT NULL,   -- its run's key; for a job or dataset event, its content's hash
    content  bytea NOT NULL,
    envelope bytea NOT NULL,   -- compressed JSON: everything that is not in the content, such as the run and the time
    senders  integer[],
    arrived_at timestamptz DEFAULT now(),  -- null if an earlier release stored it
    PRIMARY KEY (time, hash)
) PARTITION BY RANGE (time);
ALTER TABLE event ALTER envelope SET STORAGE EXTERNAL;
CREATE INDEX event_subject ON event (subject);
CREATE INDEX event_arrival ON event (arrived_at) WHERE arrived_at IS NOT NULL;

-- The latest refused events, so that someone who is setting up a producer can see what is wrong.
CREATE TABLE refusal (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    time    timestamptz NOT NULL DEFAULT now(),
    api_key integer,
    reason  text NOT NULL,
    job     text
);

-- The requests to send events that were refused for their key or its role. Anyone can cause these, so they are only
-- counted, and `reason` is always one of a few fixed texts.
CREATE TABLE access_refusal (
    api_key integer NOT NULL,  -- 0 if the request had no key, or one that never existed
    reason  text NOT NULL,
    time    timestamptz NOT NULL,  -- of the latest
    count   bigint NOT NULL,
    PRIMARY KEY (api_key, reason)
);

-- Query history, without plain reads. A failed read is kept if it can abort a transaction.
CREATE TABLE statement (
    time            timestamptz NOT NULL,
    position        bigint NOT NULL,   -- orders the statements of a session that have the same time
    api_key         integer,
    failed          boolean NOT NULL,
    writes          boolean NOT NULL,
    has_session_ddl boolean NOT NULL,  -- it has rows in `session_ddl`
    key             bytea NOT NULL,    -- unique, because history is stored under a lock on its namespace
    session         bytea NOT NULL,    -- a statement with no session has its own key here
    fingerprint     bytea NOT NULL,    -- a hash of the parts of the SQL that can affect lineage
    namespace       text NOT NULL,
    datastore       text NOT NULL,
    query_id        text,
    database        text,
    schema          text,
    username        text,
    dbt_node        text,
    sql             bytea NOT NULL,    -- compressed; empty if only the warehouse's own lineage for it has arrived
    metadata        bytea,             -- StatementMetadata
    -- As in `occurrence`. They are null for a statement that 0.1.0 stored, and are then computed from the SQL.
    constants         bigint,
    undated_constants bigint,
    dates             text NOT NULL DEFAULT '',
    first_key         bytea,           -- the key of an earlier statement with the same id or, lacking one, the same text
    time_stated       boolean NOT NULL DEFAULT true,   -- otherwise `time` is when it arrived
    position_stated   boolean NOT NULL DEFAULT false,  -- otherwise `position` follows the order of arrival
    transaction_role  text,            -- TransactionRole; null if it can change no other statement's outcome
    sets_autocommit   boolean NOT NULL DEFAULT false,
    text_hash         bigint,          -- of the SQL before its values were masked; null if it had none to mask
    ran_by            text,            -- a JSON list of RanBy; it is no part of the template
    senders         integer[],
    has_copies      boolean NOT NULL DEFAULT false,    -- it is merged from rows of `statement_copy`
    kept_whole      boolean NOT NULL DEFAULT false,    -- a prune passed it over, since its outcome depends on several keys
    -- These four are derived. Before `pruned_before` they are final, unless it is `kept_whole`.
    undone          boolean NOT NULL DEFAULT false,    -- all its work was rolled back
    kept_sql        bytea,             -- compressed: the rest of its text, if only some of its work was rolled back
    group_key       bytea,             -- the key of the first statement in its group, which itself may have null
    defaults        bytea,             -- Defaults: the database and schema in force, if an earlier USE changed them
    PRIMARY KEY (key, time)
) PARTITION BY RANGE (time);
ALTER TABLE statement ALTER sql SET STORAGE EXTERNAL;
CREATE INDEX statement_session ON statement (session, time);
CREATE INDEX statement_session_ddl ON statement (session) WHERE has_session_ddl;
CREATE INDEX statement_transaction ON statement (session, time) WHERE transaction_role IS NOT NULL;
CREATE INDEX statement_autocommit ON statement (session, time) WHERE sets_autocommit;
CREATE INDEX statement_first_key ON statement (first_key) WHERE first_key IS NOT NULL;
CREATE INDEX statement_group ON statement (group_key) WHERE group_key IS NOT NULL;
CREATE INDEX statement_dbt_node ON statement (hashtextextended(dbt_node, 0), time) WHERE dbt_node IS NOT NULL;

-- Each key's own copy of the statements in which the history from several keys overlaps. One key's copies are what
-- `statement` would hold if no other key had sent anything. History that only one key sent has no rows here.
CREATE TABLE statement_copy (
    api_key           integer NOT NULL,  -- 0 for no key
    statement         bytea NOT NULL,    -- the key of the statement that it is merged into
    namespace         text NOT NULL,
    datastore         text NOT NULL,
    -- The other columns are as in `statement`.
    key               bytea NOT NULL,
    time              timestamptz NOT NULL,
    position          bigint NOT NULL,
    failed            boolean NOT NULL,
    writes            boolean NOT NULL,
    has_session_ddl   boolean NOT NULL,
    session           bytea NOT NULL,
    fingerprint       bytea NOT NULL,
    query_id          text,
    database          text,
    schema            text,
    username          text,
    dbt_node          text,
    sql               bytea NOT NULL,
    metadata          bytea,
    constants         bigint,
    undated_constants bigint,
    dates             text NOT NULL,
    first_key         bytea,
    time_stated       boolean NOT NULL,
    position_stated   boolean NOT NULL,
    transaction_role  text,
    sets_autocommit   boolean NOT NULL,
    text_hash         bigint,
    ran_by            text,
    PRIMARY KEY (key, api_key)
);
CREATE INDEX statement_copy_statement ON statement_copy (statement);
CREATE INDEX statement_copy_session ON statement_copy (session, time);
CREATE INDEX statement_copy_first_key ON statement_copy (first_key) WHERE first_key IS NOT NULL;

-- An index of the statements that created, renamed or dropped each table in a session, or that ran a USE. It lets the
-- writer find what a new statement depends on without reading the whole session.
CREATE TABLE session_ddl (
    table_hash bigint NOT NULL,  -- a hash of the session and the table's name, which is empty for a USE
    time       timestamptz NOT NULL,
    position   bigint NOT NULL,
    statement  bytea NOT NULL,
    PRIMARY KEY (table_hash, time, position, statement)
);
CREATE INDEX session_ddl_statement ON session_ddl (statement);

-- Plain reads are counted, and no SQL is kept of them. A pattern is all that is known of a read apart from its day.
CREATE TABLE read_pattern (
    id        bigint PRIMARY KEY,  -- a hash of the other columns, and of the defaults that were in force
    sender    bigint NOT NULL,     -- a hash of `datastore` and `api_key`
    api_key   integer,
    is_test   boolean NOT NULL,    -- dbt ran it as a test, which does not show that anyone uses the table
    namespace text NOT NULL,
    datastore text NOT NULL,
    username  text,
    database  text,                -- as reported; this and `schema` are null if every name is a full one
    schema    text,
    tables    bytea NOT NULL       -- a list of TableRead
);

-- How often a pattern ran on a day in UTC.
CREATE TABLE read_total (
    pattern  bigint NOT NULL,
    original bigint NOT NULL,  -- 0 if these reads count; otherwise the sender whose copies of them count
    reads    bigint NOT NULL,
    day      date NOT NULL,
    PRIMARY KEY (pattern, day, original)
) WITH (fillfactor = 85);

-- That a sender has sent a read, so that it counts once. A prune deletes these rows and keeps the totals.
CREATE TABLE read_receipt (
    key      bigint NOT NULL,  -- the number of its stated day, and then a hash of what identifies it
    pattern  bigint NOT NULL,
    original bigint NOT NULL,  -- as in `read_total`
    day      date NOT NULL,
    reads    integer NOT NULL,
    -- These three are set if a USE that arrives later can change which tables it read.
    session  bigint,           -- the `table_hash` under which `session_ddl` has its session's changes of state
    time     timestamptz,
    position bigint
);
CREATE INDEX read_receipt_key ON read_receipt (key);
CREATE INDEX read_receipt_session ON read_receipt (session, time) WHERE session IS NOT NULL;

-- The tables of each pattern. `columns` and `all_columns` are as in TableRead.
CREATE TABLE read_table (
    pattern     bigint NOT NULL,
    target      bigint NOT NULL,
    all_columns boolean NOT NULL,
    columns     integer[] NOT NULL
);
CREATE INDEX read_table_pattern ON read_table (pattern);
CREATE INDEX read_table_target ON read_table (target);

-- A name in a read, with a row for each table that it may mean under a search path. The first that exists is meant.
CREATE TABLE read_target (
    id        bigint NOT NULL,
    rank      integer NOT NULL,
    last_day  date,           -- of a read that was no test
    namespace text NOT NULL,
    name      text,           -- this and `hash` are as in `name`, and are null if the name could not be completed
    hash      bytea,
    last_part text,           -- in lower case; set if the name was partial or ends in a wildcard
    PRIMARY KEY (id, rank)
) WITH (fillfactor = 70);
CREATE INDEX read_target_hash ON read_target (hash);

-- The days for which a datastore's history has reads.
CREATE TABLE read_day (
    datastore text NOT NULL,
    day       date NOT NULL,
    sender    bigint NOT NULL,
    PRIMARY KEY (datastore, day, sender)
);

-- Events and statements have a partition for each month, which is created when the first input of that month arrives.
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

-- Rewrites the oldest month that a prune has newly passed, to free its space, and returns whether there was one.
-- A month that is in use is left for the next prune.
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

-- How many pruned repeats of a template no longer have a row in `occurrence`. The count is stored against the
-- template's first occurrence, which a prune keeps, so that it survives a rebuild.
CREATE TABLE pruned_count (
    first_occurrence bytea NOT NULL,
    repeats          bigint NOT NULL,
    senders          integer[] NOT NULL DEFAULT '{}',  -- empty if 0.1.0 pruned them
    PRIMARY KEY (first_occurrence, senders)
);

-- When a pruned job or dataset event repeated its publisher's declaration. It gives `last_seen` for a past time.
CREATE TABLE pruned_declaration (
    publisher bytea NOT NULL,
    time      timestamptz NOT NULL,
    senders   integer[],
    PRIMARY KEY (publisher, time)
);

-- What is kept of a pruned run for audits: one row for each name that it wrote.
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
    senders       integer[],
    report        bytea,  -- RunReport: the versions that it read and wrote, and its rows for each of several outputs
    PRIMARY KEY (name, last_at, run)
);
CREATE INDEX pruned_write_run ON pruned_write (run);

-- Anything that declares lineage: the columns or the definitions of an inventory, a catalog, a dbt project, the job or
-- dataset events about one subject, or one edit by a person.
CREATE TABLE publisher (
    key            bytea PRIMARY KEY,
    source         text NOT NULL,
    name           text NOT NULL,
    datastore      integer,
    part           text,         -- for a datastore's publisher: columns, definitions or computed
    -- These three are derived.
    applied_until  timestamptz,  -- the time of the newest declaration that `validity_period` reflects
    complete_until timestamptz,  -- the time of the newest such declaration that was complete
    schemas_until  jsonb         -- by schema, the time of the newest such declaration that has it in `schemas`
);
CREATE INDEX publisher_datastore ON publisher (datastore) WHERE datastore IS NOT NULL;

-- What a publisher declared at one time. A complete declaration retires the entries that it leaves out. If
-- several keys send the same declaration, each has a row.
CREATE TABLE declaration (
    publisher bytea NOT NULL,
    time      timestamptz NOT NULL,
    complete  boolean NOT NULL,
    entries   bytea NOT NULL,  -- the hash of a content that holds its entries' hashes, concatenated
    api_key   integer NOT NULL,  -- 0 for no key
    -- An inventory that was loaded from a file is never `complete`, and retires only what the file covers.
    file      text,   -- its path; empty for an inventory that 0.1.0 stored, which may have come from any file
    schemas   jsonb,  -- the schemas that the file lists; null if part of it could not be read
    PRIMARY KEY (publisher, time, complete, entries, api_key)
);

-- The parts of a large declaration, which wait here until all have arrived. After that a row stays for a day without
-- its body, so that a part which is sent again is recognised.
CREATE TABLE upload_part (
    upload      bytea NOT NULL,
    number      integer NOT NULL,
    total       integer NOT NULL,
    digest      bytea NOT NULL,
    body        bytea,  -- a list of Declaration
    received_at timestamptz NOT NULL DEFAULT now(),
    api_key     integer NOT NULL,  -- 0 for no key; -1 if 0.1.0 stored it, and any key may then finish the upload
    PRIMARY KEY (upload, api_key, number)
);


-- The writer's queues, which `pending` counts --------------------------------------------------------------------

CREATE TABLE work_queue (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    weight     integer NOT NULL,  -- roughly how many events' worth of work it is
    events     integer NOT NULL DEFAULT 0,  -- how many events were stored with it, and are not yet in `graph_stats`
    attempts   integer NOT NULL DEFAULT 0,
    not_before timestamptz NOT NULL DEFAULT '-infinity',
    is_backlog boolean NOT NULL DEFAULT false,  -- a step of a rebuild, or a task that failed; a prune waits for these
    task       bytea NOT NULL,  -- Task
    retry_batch bigint  -- after a batch fails, its work is divided into smaller batches, which are numbered
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000, vacuum_truncate = false);
ALTER TABLE work_queue ALTER task SET STORAGE EXTERNAL;
CREATE INDEX work_queue_retry ON work_queue (retry_batch) WHERE retry_batch IS NOT NULL;
CREATE SEQUENCE retry_batch_number OWNED BY work_queue.retry_batch;

-- Templates to parse, because they are new or because something that they depend on has changed.
CREATE TABLE parse_queue (
    template    bigint PRIMARY KEY,
    not_before  timestamptz NOT NULL DEFAULT '-infinity',
    attempts    integer NOT NULL DEFAULT 0,
    retry_batch bigint  -- as in `work_queue`
) WITH (vacuum_truncate = false);
CREATE INDEX parse_queue_due ON parse_queue (not_before, template);
CREATE INDEX parse_queue_retry ON parse_queue (retry_batch) WHERE retry_batch IS NOT NULL;

-- Templates that have lost their last occurrence, or that their publisher no longer declares. Each stays in the graph
-- until the new templates of its origin are parsed, so that readers never see a table with neither.
CREATE TABLE retirement_queue (
    template       bigint PRIMARY KEY,
    last_successor bigint NOT NULL,  -- it waits for no template with a higher id
    retired_at     timestamptz       -- the end of its validity period; null if it is to be deleted
) WITH (vacuum_truncate = false);

-- Work that failed and was set aside, so that it holds up nothing else. `pending` does not count it.
CREATE TABLE failed_work (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    failed_at   timestamptz NOT NULL DEFAULT now(),
    description text NOT NULL,  -- what it is about, such as a run and its job
    reason      text NOT NULL,
    task        bytea,          -- Task; null if a template failed to parse
    template    bigint UNIQUE,
    subject     bytea           -- for a task: the key of its run, session or publisher, or its event's content
);
CREATE INDEX failed_work_subject ON failed_work (subject);


-- Incidents, which follow the graph and the clock ----------------------------------------------------------------

-- What each batch changed, until the incidents have been brought in line with it. Rows are only added and deleted, so
-- the writer never waits for a review.
CREATE TABLE incident_queue (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    templates bigint[] NOT NULL,  -- they are new or have run again
    assets    bigint[] NOT NULL,  -- their claims changed
    rewired   bigint[] NOT NULL   -- assets that gained or lost an upstream connection
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000, vacuum_truncate = false);

-- When each table that is written on a schedule will be late, unless it is written again. A late table has no row.
CREATE TABLE write_deadline (
    asset  bigint PRIMARY KEY,
    due_at timestamptz NOT NULL
);
CREATE INDEX write_deadline_due ON write_deadline (due_at);

-- A period in which one thing was wrong with one asset.
CREATE TABLE problem (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    incident   bigint,                -- null only during a review
    asset      bigint NOT NULL,
    opened_at  timestamptz NOT NULL,
    seen_at    timestamptz NOT NULL,  -- when it last showed itself, as by another failed run
    closed_at  timestamptz,
    written_at timestamptz,           -- the asset's last completed write before it
    usual      double precision,      -- for lateness: the usual seconds between writes
    source     bigint,                -- for a missing field: the asset that lost it
    reason     text NOT NULL,
    subject    text NOT NULL,         -- the check or the column, if it is about one
    key        bytea NOT NULL,        -- problems that began together, such as in one run, share it
    job        bytea,
    run        bytea                  -- the last run that failed or, for lateness, that completed
);
CREATE INDEX problem_asset ON problem (asset);
CREATE INDEX problem_incident ON problem (incident, opened_at);
CREATE INDEX problem_job ON problem (job) WHERE reason = 'failed';
CREATE INDEX problem_late ON problem (closed_at) WHERE reason = 'late';

-- The problems that have one cause. Its id, and when it was noticed, are the only things here that are not derived.
CREATE TABLE incident (
    id                bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key               bytea UNIQUE,  -- that of the problems which caused the others
    -- These seven summarise its problems, and are null only during a review.
    lead              bigint,        -- the first problem that has its key
    asset             bigint,        -- the lead's asset, or the table that lost a column
    reason            text,
    problems          integer,
    opened_at         timestamptz,
    seen_at           timestamptz,
    closed_at         timestamptz,   -- also null while any problem is open
    noticed_open_at   timestamptz,   -- by the server's clock; null if it was over before its input arrived
    noticed_closed_at timestamptz,
    -- Later input can leave it with no problems. It is then kept for a while, for links and for notifications.
    withdrawn_at      timestamptz,
    merged_into       bigint
);
CREATE INDEX incident_newest ON incident (opened_at, id) WHERE withdrawn_at IS NULL;
CREATE INDEX incident_open ON incident (opened_at, id) WHERE withdrawn_at IS NULL AND closed_at IS NULL;
CREATE INDEX incident_asset ON incident (asset);
CREATE INDEX incident_seen ON incident (seen_at);
CREATE INDEX incident_withdrawn ON incident (withdrawn_at) WHERE withdrawn_at IS NOT NULL;

-- A `[[notifications]]` entry of an agent. Only one agent at a time holds a rule and sends its messages.
CREATE TABLE notification_rule (
    name       text PRIMARY KEY,
    created_at timestamptz NOT NULL DEFAULT now(),
    holder     text NOT NULL,
    held_until timestamptz NOT NULL
);

-- The last thing that a rule has said about an incident.
CREATE TABLE notification (
    incident bigint NOT NULL,
    rule     text NOT NULL,
    is_open  boolean NOT NULL,
    was_sent boolean NOT NULL,  -- false if the rule did not apply to the incident
    PRIMARY KEY (incident, rule)
);
CREATE INDEX notification_open ON notification (rule) WHERE is_open;


-- What is derived ------------------------------------------------------------------------------------------------

CREATE TABLE graph_stats (
    one         boolean PRIMARY KEY DEFAULT true CHECK (one),
    events      bigint NOT NULL DEFAULT 0,
    runs        bigint NOT NULL DEFAULT 0,
    assets      bigint NOT NULL DEFAULT 0,
    connections bigint NOT NULL DEFAULT 0,
    gaps        bigint NOT NULL DEFAULT 0,
    revision    bigint NOT NULL DEFAULT 0,
    -- Changes with `revision`. A failover can make a revision's number recur, but not this.
    state       uuid NOT NULL DEFAULT gen_random_uuid(),
    -- Changes whenever a row of `asset` or `connection` does.
    topology    uuid NOT NULL DEFAULT gen_random_uuid(),
    incomplete  text,  -- while the graph is being derived from nothing, as after a purge: the reason, for readers
    summary_state uuid NOT NULL DEFAULT gen_random_uuid()  -- changes whenever a row of `connection_summary` does
);
INSERT INTO graph_stats DEFAULT VALUES;

-- The latest batches that changed more than dates. Each server reads them to learn which cached assets are out of date.
CREATE TABLE revision (
    number         bigint PRIMARY KEY,
    previous_state uuid NOT NULL,
    assets         bigint[]  -- those whose row, claims, connections or incoming evidence changed; null means any
);

CREATE TABLE job (
    key       bytea PRIMARY KEY,
    namespace text NOT NULL,
    name      text NOT NULL,
    last_at   timestamptz NOT NULL,
    type      text NOT NULL DEFAULT ''  -- from the job type facet; if its runs disagree, the last in the alphabet
) WITH (fillfactor = 70);

-- That a job's runs have named another job: as their parent, or in a jobDependencies facet. Readers look at recent runs
-- to tell whether that still holds, so a repeat writes nothing here. The other job may have sent no event of its own.
CREATE TABLE job_link (
    job             bytea NOT NULL,
    kind            text NOT NULL,  -- parent, upstream or downstream
    other           bytea NOT NULL,
    first_at        timestamptz NOT NULL,  -- when `first_run` began
    first_run       bytea NOT NULL,        -- the earliest run that named it, which a prune keeps
    other_namespace text NOT NULL,
    other_name      text NOT NULL,
    PRIMARY KEY (job, kind, other)
);
CREATE INDEX job_link_other ON job_link (other);
CREATE INDEX job_link_first_run ON job_link (first_run);

-- A version of a job's SQL. Its text is that of its first run, which a prune keeps for the job's newest versions.
CREATE TABLE job_sql (
    job       bytea NOT NULL,
    hash      bigint NOT NULL,  -- ContentSummary.sql_version
    first_at  timestamptz NOT NULL,
    first_run bytea NOT NULL,
    PRIMARY KEY (job, hash)
);
CREATE INDEX job_sql_newest ON job_sql (job, first_at);
CREATE INDEX job_sql_first_run ON job_sql (first_run);

CREATE TABLE run (
    first_at              timestamptz NOT NULL,  -- the times of its first and last events
    last_at               timestamptz NOT NULL,
    started_at            timestamptz,
    ended_at              timestamptz,
    rows                  bigint,
    sql_belongs_to_parent boolean NOT NULL,   -- it has SQL but names no dataset, so the SQL counts as its parent's
    has_outputs           boolean NOT NULL,
    key                   bytea PRIMARY KEY,  -- a hash of the run id and then one of the job, so that either finds it
    job                   bytea NOT NULL,
    parent                bytea,
    run_id                text NOT NULL,
    state                 text NOT NULL,
    error                 text,
    query_id              text,
    aggregate             bytea NOT NULL,     -- RunAggregate: its events so far, merged
    staging               bytea[],            -- the hashes of the names of the staging that it reads or writes, if any
    staged_by             bytea[],            -- the other runs whose data reaches its outputs through staging, if any
    dbt_invocation        bigint,             -- for a dbt model or test: a hash of its invocation, and who reported it
    -- These two are set if its SQL belongs to its parent and it has not failed. The index on them is not on `last_at`
    -- itself, which would make the update of every run write to every index.
    sql_hash              bigint,             -- equal for the runs that repeat one statement
    sql_times             timestamptz[]       -- its start and `last_at`, which order the statements
);
CREATE INDEX run_newest ON run (first_at, key);
CREATE INDEX run_job ON run (job, first_at, key);
CREATE INDEX run_parent ON run (parent) WHERE parent IS NOT NULL;
CREATE INDEX run_sql_child ON run (parent, sql_hash, sql_times, key) WHERE sql_hash IS NOT NULL;
CREATE INDEX run_staging ON run USING gin (staging) WITH (fastupdate = off) WHERE staging IS NOT NULL;
CREATE INDEX run_dbt_invocation ON run (dbt_invocation) WHERE dbt_invocation IS NOT NULL;

-- A run from a dbt run_results.json that is left out of `run`, because dbt-ol reported the same work.
CREATE TABLE duplicate_run (
    dbt_invocation bigint NOT NULL,
    rows           bigint,  -- this and `error` are copied to the original if it lacks them
    key            bytea PRIMARY KEY,
    original       bytea NOT NULL,  -- the key of dbt-ol's run
    error          text
);
CREATE INDEX duplicate_run_dbt_invocation ON duplicate_run (dbt_invocation);
CREATE INDEX duplicate_run_original ON duplicate_run (original);
CREATE INDEX run_staging_parent ON run (parent) WHERE staging IS NOT NULL;
CREATE INDEX run_query ON run (query_id) WHERE query_id IS NOT NULL;

-- The lineage that all repeats of a run, a group of statements or a declared entry share. It is parsed once. Dates are
-- stored only here, so a repeat updates this row and writes no asset or connection.
CREATE TABLE template (
    id                bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    first_seen        timestamptz NOT NULL,
    last_seen         timestamptz NOT NULL,
    effective_at      timestamptz,  -- when it last completed or, if declared, when its last validity period began
    count             bigint NOT NULL,
    -- SQL is parsed against the schemas of its time. The stored claims are those of its last completed occurrence or,
    -- if it is declared, of the present. They also hold for any time between these two, in seconds since 1970.
    parse_valid_after double precision NOT NULL DEFAULT '-infinity',
    parse_valid_until double precision NOT NULL DEFAULT 'infinity',
    observed          boolean NOT NULL,  -- it comes from runs or history, and not from a declaration
    live              boolean NOT NULL,  -- false once its publisher has retired it
    hash              bytea NOT NULL UNIQUE,
    source            text NOT NULL,
    namespace         text,            -- its job's namespace
    name              text NOT NULL,   -- its job, datastore, project, catalog or person
    origin            bytea NOT NULL,  -- the key of its job, of its publisher, or of its datastore's history
    first_occurrence  bytea,
    input_ref         bytea NOT NULL,  -- InputRef: where to find the input to parse
    claims_digest     bytea,           -- a hash of the claims that parsing gave; null until it is parsed
    constants         bigint NOT NULL DEFAULT 0,       -- those of its last completed occurrence
    constants_vary    boolean NOT NULL DEFAULT false,  -- its occurrences do not all have the same constants
    failed            boolean NOT NULL DEFAULT false,  -- its runs failed; they never share a template with other runs
    streaming         boolean NOT NULL DEFAULT false   -- its runs write all the time, and not only when they complete
) WITH (fillfactor = 70);
CREATE INDEX template_origin ON template (origin);
CREATE INDEX template_unparsed ON template (origin) WHERE claims_digest IS NULL;

-- One repeat of an observed template: a run, or a group of statements. A row whose input was pruned cannot be derived
-- again, so a rebuild keeps it. It stays with the template of its exemplar, or has template 0 while that has none.
CREATE TABLE occurrence (
    template          bigint NOT NULL,
    first_at          timestamptz NOT NULL,
    last_at           timestamptz NOT NULL,
    completed         boolean NOT NULL,
    key               bytea PRIMARY KEY,  -- the run's key, or the first statement's
    input_ref         bytea NOT NULL,     -- InputRef; empty once its input is pruned
    constants         bigint NOT NULL DEFAULT 0,  -- a hash of the constants in its formulas
    undated_constants bigint NOT NULL DEFAULT 0,  -- the same without dates, times and uuids
    dates             text NOT NULL DEFAULT '',   -- a hash of each of those, in order and separated by spaces
    parent            bytea,              -- the key of its parent run
    exemplar          bytea,              -- once its input is pruned: the kept occurrence whose input stands for it
    -- Set by a prune: the keys that each sent all its input, or an empty array if different keys sent different parts.
    senders           integer[]
);
CREATE INDEX occurrence_template ON occurrence (template, last_at);
CREATE INDEX occurrence_parent ON occurrence (parent, last_at) WHERE parent IS NOT NULL;
CREATE INDEX occurrence_exemplar ON occurrence (exemplar) WHERE exemplar IS NOT NULL;

-- A period in which a declared template was live.
CREATE TABLE validity_period (
    template       bigint NOT NULL,
    valid_from     timestamptz NOT NULL,
    last_listed_at timestamptz NOT NULL,  -- the time of the period's last declaration that listed the entry
    valid_until    timestamptz,
    PRIMARY KEY (template, valid_from)
);

-- What a template says about one name: its fields, that it is the same dataset as `other`, or a property.
-- Claims that data flows are in `evidence`, and claims that something is unknown are in `gap`.
CREATE TABLE claim (
    template bigint NOT NULL,
    name     bigint NOT NULL,
    other    bigint,
    key      text NOT NULL,  -- `fields:ORIGIN`, `same`, or a PropertyKey
    value    text,           -- JSON; for `same`, "location" if `other` is the path of the table `name`
    fields   bytea           -- the hash of a field_list
);
CREATE INDEX claim_template ON claim (template);
-- A table's readers can make thousands of different claims about its fields, among which the writer seeks one.
CREATE INDEX claim_name ON claim (name, key, coalesce(fields, ''));
CREATE INDEX claim_other ON claim (other) WHERE other IS NOT NULL;
CREATE INDEX claim_location ON claim (template) WHERE key = 'dropped' OR key = 'same' AND value IS NOT NULL;
CREATE INDEX claim_queried ON claim (template) WHERE key = 'queried';
CREATE INDEX claim_tier_1 ON claim (name) WHERE key = 'tier' AND value = '1';

CREATE TABLE field_list (
    hash bytea PRIMARY KEY,
    body bytea NOT NULL  -- a compressed list of Field
);

-- One template's claim that data flows from one name to another.
CREATE TABLE evidence (
    template        bigint NOT NULL,
    upstream_name   bigint NOT NULL,
    downstream_name bigint NOT NULL,
    upstream        bigint NOT NULL,   -- the assets that the two names belong to today
    downstream      bigint NOT NULL,
    inferred        boolean NOT NULL,  -- it only pairs one of a run's several inputs with one of its several outputs
    superseded      boolean NOT NULL,  -- a later statement of the same script replaced the table without it
    audit_only      boolean NOT NULL,  -- it comes from history that the datastore only audits
    visible         boolean NOT NULL,  -- it is neither audit-only nor excluded
    fields          bytea,             -- a list of FieldFlow
    PRIMARY KEY (template, upstream_name, downstream_name)
);
CREATE INDEX evidence_pair ON evidence (downstream, upstream);
CREATE INDEX evidence_upstream ON evidence (upstream);

-- A gap that a template claims. A row with no template is a gap that was found while grouping names into assets.
CREATE TABLE gap (
    template bigint,
    name     bigint,
    id       bytea NOT NULL,  -- the templates of one source that have the same gap share this id
    cause    text NOT NULL,
    detail   text NOT NULL,
    remedy   text NOT NULL,
    since    timestamptz,     -- for `missing_field`: when the field was first seen to be gone,
    until    timestamptz      -- and when it was first seen again
);
CREATE INDEX gap_id ON gap (id);
CREATE INDEX gap_template ON gap (template);
CREATE INDEX gap_name ON gap (name);
CREATE INDEX gap_missing_field ON gap (name) WHERE cause = 'missing_field';

-- Every name that parsing a template looked up, whether or not it was found. When what is known of the name changes,
-- the template is parsed again.
CREATE TABLE dependency (
    template bigint NOT NULL,
    name     bigint NOT NULL,
    PRIMARY KEY (template, name)
);
CREATE INDEX dependency_name ON dependency (name);

-- One row for each group of names that mean the same dataset. A name that was only looked up has a row too, in which
-- `has_evidence` and `live` are false.
CREATE TABLE asset (
    id               bigint PRIMARY KEY,
    datastore        integer,
    anomalies        integer NOT NULL,  -- failing checks
    upstream_count   integer NOT NULL DEFAULT 0,
    downstream_count integer NOT NULL DEFAULT 0,
    tier             smallint,
    feeds_tier_1     boolean NOT NULL DEFAULT false,  -- through live connections, at any depth
    has_evidence     boolean NOT NULL,  -- some template, live or retired, says that it exists
    live             boolean NOT NULL,  -- a live template says so
    external         boolean NOT NULL,
    missing          boolean NOT NULL,
    date_sensitive   boolean NOT NULL,  -- a repeat can change it, as when two sources give different owners
    namespace        text NOT NULL,
    name             text NOT NULL,
    type             text NOT NULL,
    owners           text[] NOT NULL
) WITH (fillfactor = 80);
CREATE INDEX asset_datastore ON asset (datastore, id);
CREATE INDEX asset_date_sensitive ON asset (id) WHERE date_sensitive;

-- The large columns of an asset. They are kept apart so that a walk over the graph does not read them.
CREATE TABLE asset_detail (
    id          bigint PRIMARY KEY,
    digest      bytea NOT NULL,  -- a hash of this row and the `asset` row, to skip writes that change nothing
    facts       bytea NOT NULL,  -- TableFacts: what parsers may ask about it
    detail      bytea NOT NULL,  -- AssetDetail: fields, aliases, tags, checks and the like
    lost_fields boolean NOT NULL DEFAULT false  -- some version of its schema lacks a field that an earlier one had
);
CREATE INDEX asset_detail_lost_fields ON asset_detail (id) WHERE lost_fields;

-- The text by which search finds a live asset, in lower case with one name on each line. Field names have their own
-- column because thousands of assets can share one.
CREATE TABLE asset_search (
    id     bigint PRIMARY KEY,
    names  text NOT NULL,
    fields text NOT NULL,
    tags   text NOT NULL DEFAULT ''  -- the asset's own, in the case in which they were given
);
CREATE INDEX asset_search_tagged ON asset_search (id) WHERE tags <> '';

-- Search works without the trigram index, only more slowly, so the extension is optional.
DO $$
BEGIN
    CREATE EXTENSION IF NOT EXISTS pg_trgm;
    -- Every search reads the index's whole list of pending entries, so that list is kept short.
    CREATE INDEX asset_search_trigrams ON asset_search USING gin (names gin_trgm_ops, fields gin_trgm_ops)
        WITH (gin_pending_list_limit = 128);
EXCEPTION WHEN undefined_file OR feature_not_supported OR insufficient_privilege OR undefined_object THEN
    RAISE NOTICE 'pg_trgm is not available, so search will scan';
END $$;

-- One row for each pair of different assets that has visible evidence.
CREATE TABLE connection (
    upstream   bigint NOT NULL,
    downstream bigint NOT NULL,
    live       boolean NOT NULL,  -- false when only retired evidence is left, which `as_of` can still select
    PRIMARY KEY (upstream, downstream)
);
CREATE INDEX connection_downstream ON connection (downstream, upstream);

-- The tags of the fields of live assets, and the places where people have stopped a tag. Inherited tags are not stored.
CREATE TABLE field_tag (
    asset       bigint NOT NULL,
    field       text NOT NULL,
    key         text NOT NULL,  -- the part of the tag before any `=`, in lower case
    tag         text NOT NULL,
    stop_reason text,           -- null if the field has the tag
    stopped_by  text
);
CREATE INDEX field_tag_asset ON field_tag (asset);
CREATE INDEX field_tag_key ON field_tag (hashtextextended(key, 0));

-- Each live connection as the API describes it, without its dates. The SQL views and the search for tagged fields read
-- it. It is written in the writer's spare time, by the code that answers the API. A row whose two assets are the same
-- holds the fields that are computed from other fields of one table.
CREATE TABLE connection_summary (
    upstream     bigint NOT NULL,
    downstream   bigint NOT NULL,
    stale        boolean NOT NULL,
    inferred     boolean NOT NULL,
    fields_known boolean NOT NULL,
    reads        boolean NOT NULL,  -- false if the downstream table only waits for the upstream one
    lacks_fields boolean NOT NULL,  -- no current evidence says which fields flow
    value_flows  bytea NOT NULL,    -- a list of ValueFlow; empty if no field's value is known to flow
    sources      text NOT NULL,     -- JSON
    fields       text NOT NULL,     -- JSON: an array for each field connection, which `column_lineage` takes apart
    PRIMARY KEY (downstream, upstream)
);
CREATE INDEX connection_summary_upstream ON connection_summary (upstream);

-- What each batch changed, until the summaries reflect it.
CREATE TABLE summary_queue (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    queued_at timestamptz NOT NULL DEFAULT now(),
    weight    integer NOT NULL,  -- `pending` counts the queue only while its total weight is small
    is_step   boolean NOT NULL DEFAULT false,  -- `assets` is one step's share of what earlier rows came to
    assets    bigint[] NOT NULL,
    rewritten bigint[] NOT NULL DEFAULT '{}',  -- their readers' summaries spell their fields, so those are due too
    templates bigint[] NOT NULL DEFAULT '{}'   -- they are new or have run again
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000, vacuum_truncate = false);

-- The tables that several templates write. A mere repeat of one of those can change their summaries.
CREATE TABLE summary_watch (
    asset      bigint NOT NULL,
    job        bytea,       -- so can any run of this job, since it may prove a connection stale
    recheck_at timestamptz  -- and so can time, since a quiet job's cycle ends by itself
);
CREATE INDEX summary_watch_asset ON summary_watch (asset);
CREATE INDEX summary_watch_job ON summary_watch (job) WHERE job IS NOT NULL;
CREATE INDEX summary_watch_due ON summary_watch (recheck_at) WHERE recheck_at IS NOT NULL;

-- The latest changes to `connection_summary`. Each server reads them to learn which cached summaries are out of date.
CREATE TABLE summary_revision (
    number         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    previous_state uuid NOT NULL,      -- what `graph_stats.summary_state` was before
    upstreams      bigint[] NOT NULL,  -- this and `downstreams` are the two ends of the summaries that changed
    downstreams    bigint[] NOT NULL
);

-- The SQL analyser's results. The key is a hash of the script, the schemas that it was given and the analyser's version.
CREATE TABLE analysis (
    key  bytea PRIMARY KEY,
    body bytea NOT NULL  -- a compressed Analysis
);

-- The exclusions of whole connections, as pairs of today's assets.
CREATE VIEW excluded_connection AS
SELECT up.asset AS upstream, down.asset AS downstream
FROM exclusion x JOIN name up ON up.id = x.upstream JOIN name down ON down.id = x.downstream
WHERE x.kind = 'connection' AND x.upstream_field IS NULL AND up.asset IS NOT NULL AND down.asset IS NOT NULL;

-- Whether a declared template was live at a time. Postgres could not inline `is_live_at` with this subquery in it.
CREATE FUNCTION is_declared_at(template_id bigint, as_of timestamptz) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (
        SELECT FROM validity_period v
        WHERE v.template = template_id AND v.valid_from <= as_of AND (v.valid_until IS NULL OR v.valid_until > as_of)
    )
$$;

-- Whether a template's evidence is live at a time. Null means the present.
CREATE FUNCTION is_live_at(t template, as_of timestamptz) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT CASE
        WHEN as_of IS NULL THEN t.live
        WHEN t.observed THEN t.first_seen <= as_of
        ELSE is_declared_at(t.id, as_of)
    END
$$;

-- The connections at a time. Null means the present. Postgres inlines the function and plans only the half that applies.
CREATE FUNCTION connections_at(as_of timestamptz) RETURNS TABLE (upstream bigint, downstream bigint)
LANGUAGE sql STABLE AS $$
    SELECT c.upstream, c.downstream FROM connection c WHERE as_of IS NULL AND c.live
    UNION ALL
    SELECT c.upstream, c.downstream FROM connection c WHERE as_of IS NOT NULL AND EXISTS (
        SELECT FROM evidence e JOIN template t ON t.id = e.template
        WHERE (e.downstream, e.upstream) = (c.downstream, c.upstream) AND e.visible AND is_live_at(t, as_of)
    )
$$;

-- The assets at a time. Null means the present, for which Postgres reads `asset` as if the function were not there.
-- Otherwise `past` has the columns that differed from today's, by id, as in {"12": {"tier": 1, "live": false}}.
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

-- The same for `asset_search`.
CREATE FUNCTION search_text_at(past jsonb) RETURNS TABLE (id bigint, names text, fields text, tags text)
LANGUAGE sql STABLE AS $$
    SELECT id,
        CASE WHEN past -> id::text ? 'names' THEN past -> id::text ->> 'names' ELSE names END,
        CASE WHEN past -> id::text ? 'fields' THEN past -> id::text ->> 'fields' ELSE fields END,
        CASE WHEN past -> id::text ? 'tags' THEN past -> id::text ->> 'tags' ELSE tags END
    FROM asset_search
$$;

-- The last completed occurrence of any of some templates up to a time, and the first one after a time.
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

-- Whether a template also completed with other constants under the parent of its last completed run. It is in PL/pgSQL,
-- so that a read of templates whose constants never vary does not pay for planning it.
CREATE FUNCTION has_sibling_versions(template_id bigint, own_constants bigint) RETURNS boolean LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM last_occurrence(ARRAY[template_id], 'infinity') latest, LATERAL (
            SELECT * FROM occurrence
            WHERE template = template_id AND last_at >= (SELECT min(last_at) FROM occurrence WHERE parent = latest.parent)
            OFFSET 0
        ) o WHERE o.parent = latest.parent AND o.completed AND o.constants <> own_constants
    );
END $$;

-- An occurrence's dates, with null for each that was different two days earlier. A template that is newer than that is
-- compared with the last of its rivals, which are the templates that it may have replaced.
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

-- Tells apart the versions of a template: by their undated constants, and by the dates that were fixed at some time.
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

-- The input that shows a template with given constants: that of its last such occurrence up to a time.
-- The CASE hides how rare the constants are. Postgres would otherwise read every occurrence, and not start at the last.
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

-- What a template's columns of these names were at a time. It gives no row if the template had not been seen by then.
-- Null means the present. Postgres inlines the function, and runs only the one branch that applies to each template.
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

-- Among a table's last 100 cycles from one TRUNCATE to the next, find the last in which one of `loads` ran and no load
-- failed. It gives the time of that load, or no row.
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

-- The times when `support` came back to a table after being left out for so long that `absence` is not clearly longer.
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

-- Whether the SQL of a run or statement has given way, as a writer of one table, to other SQL of the same writer or to a
-- declared definition, or has gone stale.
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

-- The gaps that users see at a time: those that are live and not excluded. Null means the present.
-- A `missing_field` gap is about SQL that is still in use, so it closes once that SQL is out of use.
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


-- The views for other tools --------------------------------------------------------------------------------------

-- docs/reference/sql-views.md promises that these keep their columns. A migration changes one only with CREATE OR
-- REPLACE, which keeps its grants and whatever users have built on it. They call no function that reads a table, since
-- a function runs with the rights of its caller, who may have been given nothing but the views.

CREATE VIEW table_lineage AS
SELECT up.id AS upstream_id, up.namespace AS upstream_namespace, up.name AS upstream_name,
    down.id AS downstream_id, down.namespace AS downstream_namespace, down.name AS downstream_name,
    s.sources::jsonb AS sources, s.stale, s.inferred, s.fields_known,
    (
        SELECT bool_or(t.effective_at IS NOT NULL) FROM evidence e JOIN template t ON t.id = e.template
        WHERE (e.downstream, e.upstream) = (s.downstream, s.upstream) AND e.visible AND t.live
    ) AS confirmed,
    (
        SELECT min(t.first_seen) FROM evidence e JOIN template t ON t.id = e.template
        WHERE (e.downstream, e.upstream) = (s.downstream, s.upstream) AND e.visible AND t.live
    ) AS first_seen,
    (
        SELECT max(t.last_seen) FROM evidence e JOIN template t ON t.id = e.template
        WHERE (e.downstream, e.upstream) = (s.downstream, s.upstream) AND e.visible AND t.live
    ) AS last_seen
FROM connection_summary s JOIN asset up ON up.id = s.upstream JOIN asset down ON down.id = s.downstream
WHERE s.upstream <> s.downstream;
COMMENT ON VIEW table_lineage IS 'One row for each connection between two assets.';

CREATE VIEW column_lineage AS
SELECT up.id AS upstream_id, up.namespace AS upstream_namespace, up.name AS upstream_name, f ->> 0 AS upstream_field,
    down.id AS downstream_id, down.namespace AS downstream_namespace, down.name AS downstream_name,
    f ->> 1 AS downstream_field, f ->> 2 AS kind, f ->> 3 AS subtype,
    CASE WHEN NOT (SELECT masking_due FROM installation) THEN f ->> 4 END AS expression,
    (f -> 5)::boolean AS stale, (f -> 6)::boolean AS carries_value,
    coalesce(nullif(f -> 7, 'null'), s.sources::jsonb) AS sources, nullif(f -> 8, '[]') AS paths
FROM connection_summary s JOIN asset up ON up.id = s.upstream JOIN asset down ON down.id = s.downstream,
    jsonb_array_elements(s.fields::jsonb) f;
COMMENT ON VIEW column_lineage IS 'One row for each pair of connected fields and each of its current formulas.';

CREATE VIEW assets AS
SELECT a.id, a.namespace, a.name, a.type, d.name AS datastore, a.external, a.missing, a.tier, a.owners, a.anomalies,
    a.upstream_count, a.downstream_count, a.feeds_tier_1
FROM asset a LEFT JOIN datastore d ON d.id = a.datastore WHERE a.live;
COMMENT ON VIEW assets IS 'One row for each table, file, topic, dashboard or other asset.';

CREATE VIEW runs AS
SELECT encode(r.key, 'hex') AS id, r.run_id, encode(r.job, 'hex') AS job_id, j.namespace AS job_namespace,
    j.name AS job_name, r.state, r.first_at AS first_event_at, r.started_at, r.ended_at,
    encode(r.parent, 'hex') AS parent, r.rows,
    CASE WHEN NOT (SELECT masking_due FROM installation) THEN r.error END AS error,
    ARRAY(
        SELECT DISTINCT n.asset FROM occurrence o JOIN claim c ON c.template = o.template JOIN name n ON n.id = c.name
        WHERE o.key = r.key AND c.key = 'read' AND NOT n.excluded ORDER BY 1
    ) AS inputs,
    ARRAY(
        SELECT DISTINCT n.asset FROM occurrence o JOIN claim c ON c.template = o.template JOIN name n ON n.id = c.name
        WHERE o.key = r.key AND c.key = 'written' AND NOT n.excluded ORDER BY 1
    ) AS outputs
FROM run r JOIN job j ON j.key = r.job;
COMMENT ON VIEW runs IS 'One row for each run of an OpenLineage job that has not been pruned.';

CREATE VIEW lineage_status AS
SELECT (SELECT min(queued_at) FROM summary_queue) AS behind_since, incomplete FROM graph_stats;
COMMENT ON VIEW lineage_status IS 'One row that says whether the other views are whole and up to date.';
