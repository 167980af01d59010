-- The rebuild that follows an upgrade from 0.1.0 fills the column.
ALTER TABLE asset_search ADD tags text NOT NULL DEFAULT '';
CREATE INDEX asset_search_tagged ON asset_search (id) WHERE tags <> '';
DROP FUNCTION search_text_at;
CREATE FUNCTION search_text_at(past jsonb) RETURNS TABLE (id bigint, names text, fields text, tags text)
LANGUAGE sql STABLE AS $$
    SELECT id,
        CASE WHEN past -> id::text ? 'names' THEN past -> id::text ->> 'names' ELSE names END,
        CASE WHEN past -> id::text ? 'fields' THEN past -> id::text ->> 'fields' ELSE fields END,
        CASE WHEN past -> id::text ? 'tags' THEN past -> id::text ->> 'tags' ELSE tags END
    FROM asset_search
$$;
