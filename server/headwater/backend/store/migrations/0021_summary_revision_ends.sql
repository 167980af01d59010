DELETE FROM summary_revision;
ALTER TABLE summary_revision RENAME assets TO upstreams;
ALTER TABLE summary_revision ADD downstreams bigint[] NOT NULL;
