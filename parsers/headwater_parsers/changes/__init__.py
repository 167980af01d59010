"""Compare two revisions of a dbt project or of some views, column by column."""
