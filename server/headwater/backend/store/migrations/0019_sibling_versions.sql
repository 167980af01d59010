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
