"""Power Query (M): its syntax, and an evaluation that computes lineage in place of data."""
