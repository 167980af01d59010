"""Find the SQL of templates, in the form in which their parsers hand it to the analyser."""

import re
from collections.abc import Collection, Iterable, Sequence

from headwater.backend.compute.template_parsers import load_parsers
from headwater.backend.cooperative import cooperative_iter
from headwater.backend.query.cache import CachedSnapshot
from headwater.backend.store.database import DbConnection, Row
from headwater.backend.store.registry import load_datastores, load_exclusions
from headwater_parsers.claims import Ref
from headwater_parsers.names import split_name
from headwater_parsers.parse_context import ParseContext, TableFacts
from headwater_parsers.sql.script import Analysis, Script

_EXECUTE = re.compile(r"\b(?:exec(?:ute)?|sp_executesql|identifier)\b", re.IGNORECASE)
# An EXECUTE of one literal, as it is or as a format, in which only the table that is written may be left open.
_EXECUTE_WITH_FIXED_SOURCES = re.compile(
    r"\bexecute\s+(?:immediate\s+|format\s*\(\s*)?'(?:(?:into|update|table)\s+[\w.%]++|%L|''|[^'%])*+'\s*[;,)]",
    re.IGNORECASE,
)


class _ScriptRecorder(ParseContext):
    """A context that notes each script instead of analysing it, and that knows nothing of any table."""

    scripts: dict[Script, None]

    def facts_about(self, refs: Iterable[Ref]) -> dict[Ref, TableFacts]:
        return {ref: TableFacts(hash(ref.name.lower())) for ref in refs}

    def analyse(self, script: Script, expected: Collection[Ref] = ()) -> Analysis:
        self.scripts[script] = None
        return Analysis()


async def scripts_of(db: DbConnection, templates: Sequence[Row]) -> list[list[Script]]:
    """Return the scripts of each template, whatever kind of input it comes from. No SQL is analysed."""
    if not templates:
        return []
    assert isinstance(db, CachedSnapshot), "only a read asks for scripts"
    datastores = await load_datastores(db.at(None))
    parsers = await load_parsers(db, templates, await load_exclusions(db), datastores.folding, db.limits)
    found = []
    async for parser in cooperative_iter(parsers):
        recorder = _ScriptRecorder({}, {}, 0, datastores.in_other_systems, datastores.mapped)
        recorder.scripts = {}
        parser(recorder)
        found.append(list(recorder.scripts))
    return found


def builds_no_source(scripts: Iterable[Script]) -> bool:
    """Return whether dynamic SQL spells out every table that it reads."""
    sql = "\n".join(step.sql for script in scripts for step in script.steps)
    return 0 < len(_EXECUTE.findall(sql)) == len(_EXECUTE_WITH_FIXED_SOURCES.findall(sql))


def mentions(scripts: Iterable[Script], names: Iterable[str]) -> bool:
    """Return whether the last part of any of some tables' names is a word of the SQL, even inside a string."""
    return has_words(scripts, (split_name(name)[-1] for name in names))


def has_words(scripts: Iterable[Script], words: Iterable[str]) -> bool:
    """Return whether the SQL has any of these words, in any case."""
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, words))})(?!\w)", re.IGNORECASE)
    return any(pattern.search(step.sql) for script in scripts for step in script.steps)
