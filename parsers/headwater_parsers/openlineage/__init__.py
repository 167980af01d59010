"""OpenLineage events: taken apart for storage, merged into runs, and read as claims."""
