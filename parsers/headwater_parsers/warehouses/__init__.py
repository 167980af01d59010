"""Rows of each warehouse's own views, from a live query or an export, as statements and inventories."""
