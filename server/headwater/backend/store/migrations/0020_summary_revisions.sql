-- Record whose summaries each step changed, so that a server can keep the others in memory.

CREATE TABLE summary_revision (
    number         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    previous_state uuid NOT NULL,
    upstreams      bigint[] NOT NULL,
    downstreams    bigint[] NOT NULL
);
