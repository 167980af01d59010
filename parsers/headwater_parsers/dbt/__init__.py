"""Read dbt's artifacts, and turn them into a publication and check results."""
