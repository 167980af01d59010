"""The table of fuzz targets, and what the targets share."""

from headwater.backend.compute.normalisation import normalise_claims
from headwater_parsers.parse_context import MissingContext, ParseContext, TableFacts
from headwater_parsers.sql.analyser import analyse

TARGETS = {}


def target(seeds):
    """Register a fuzz target. `seeds` is a function that returns its seed inputs."""

    def register(check):
        TARGETS[check.__name__] = (
            check,
            lambda: [seed if isinstance(seed, bytes) else seed.encode() for seed in seeds()],
        )
        return check

    return register


def text(data):
    return data.decode(errors="replace")


def parse_without_schemas(parser):
    """Call `parser` until it has all the context that it asks for, treating every table's columns as unknown."""
    tables, analyses = {}, {}
    while True:
        try:
            return normalise_claims(parser(ParseContext(tables, analyses, 0)))
        except MissingContext as missing:
            tables |= {ref: TableFacts(hash(ref)) for ref in missing.refs}
            analyses |= {key: analyse(script) for key, script in missing.scripts.items()}
