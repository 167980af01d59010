CREATE TABLE summary_revision (
    number         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    previous_state uuid NOT NULL,     -- what `graph_stats.summary_state` was before
    assets         bigint[] NOT NULL  -- the upstream ends of the summaries that changed
);
