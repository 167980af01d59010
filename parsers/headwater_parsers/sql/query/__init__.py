"""One pass over the scopes of a query, which gives each of its columns its sources."""
