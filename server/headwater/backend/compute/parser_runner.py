"""Run parsers until they have all the context that they ask for.

Parsers never touch the database. One that needs a table's facts or an SQL analysis raises `MissingContext`. The runner
then fetches what all its parsers need at once, and runs them again.
"""

from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

from headwater.backend.cooperative import cooperative_iter
from headwater.model.datastores import Datastores
from headwater_parsers.claims import Ref
from headwater_parsers.names import normalise
from headwater_parsers.parse_context import MissingContext, ParseContext, TableFacts
from headwater_parsers.sql.script import Analysis, Script

K = TypeVar("K")
T = TypeVar("T")
FactsLoader = Callable[[set[Ref]], Awaitable[Mapping[Ref, TableFacts]]]
Analyser = Callable[[dict[bytes, Script]], Awaitable[Mapping[bytes, Analysis]]]  # it may leave slow scripts out


class ParserRunner:
    """Holds the facts and analyses that have been fetched, so that several parses can share them."""

    def __init__(self, datastores: Datastores, load_facts: FactsLoader) -> None:
        self._datastores, self._load_facts = datastores, load_facts
        self._tables: dict[Ref, TableFacts] = {}
        self._analyses: dict[bytes, Analysis] = {}

    def context(self, at: float) -> ParseContext:
        """Return a new context for a parse against the schemas of this time."""
        return ParseContext(
            self._tables, self._analyses, at, self._datastores.in_other_systems, self._datastores.mapped
        )

    async def run(self, parses: Mapping[K, Callable[[], T]], analyse: Analyser) -> dict[K, T]:
        """Return the result of each function, except for those that need a script that `analyse` left out."""
        results: dict[K, T] = {}
        waiting = list(parses)
        while waiting:
            blocked: dict[K, MissingContext] = {}
            async for key in cooperative_iter(waiting):
                try:
                    results[key] = parses[key]()
                except MissingContext as missing:
                    blocked[key] = missing.with_traceback(None)
            await self._fetch_facts({ref for missing in blocked.values() for ref in missing.refs})
            if scripts := {key: script for missing in blocked.values() for key, script in missing.scripts.items()}:
                self._analyses |= await analyse(scripts)
            waiting = [key for key, missing in blocked.items() if missing.scripts.keys() <= self._analyses.keys()]
        return results

    async def _fetch_facts(self, refs: set[Ref]) -> None:
        """Also fetch the tables behind each `*`, because a parser would ask for those next, one level at a time."""
        while refs:
            self._tables |= (fetched := await self._load_facts(refs))
            behind = (ref for facts in fetched.values() for version in facts.versions for ref in version.via)
            refs = {ref for ref in map(normalise, behind) if ref not in self._tables}
