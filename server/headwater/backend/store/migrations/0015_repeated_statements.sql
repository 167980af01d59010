-- Until the rebuild has hashed their SQL, the stored children all count as different statements.
ALTER TABLE run ADD sql_hash bigint, ADD sql_times timestamptz[];
UPDATE run
SET sql_hash = hashtextextended(encode(key, 'hex'), 0), sql_times = ARRAY[coalesce(started_at, first_at), last_at]
WHERE sql_belongs_to_parent AND state NOT IN ('FAIL', 'ABORT');
CREATE INDEX run_sql_child ON run (parent, sql_hash, sql_times, key) WHERE sql_hash IS NOT NULL;
