DROP INDEX claim_name;
CREATE INDEX claim_name ON claim (name, key, coalesce(fields, ''));
