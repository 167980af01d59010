"""Headwater's SQL analyser, and the lexical passes that decide what it has to read."""
