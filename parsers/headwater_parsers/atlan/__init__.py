"""Atlan's lineage processes, as a publication."""
