"""Analyse folders of SQL files, and report their gaps, the writes that were lost and the tables that look invented.

Each folder directly inside a corpus is one repository. A file is read as it is once the whole repository has been
loaded, so the routines and tables that the other files define are known. Jinja templates are not SQL yet, and are left
out. So are the files that `sql_scan.is_other_language` finds.
"""

import argparse
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from bench.report import show
from bench.sql_scan import doubtful_names, is_other_language, last_part, scan_writes
from headwater_parsers.claims import FIELD_ONLY_GAP_CAUSES, Ref
from headwater_parsers.names import fold_ref
from headwater_parsers.routine_history import LEVELS_BEFORE_GUESSING, likely_callees
from headwater_parsers.sql.analyser import analyse
from headwater_parsers.sql.replay import ScriptReplay
from headwater_parsers.sql.routines.registry import CALLABLE_KINDS, Routine
from headwater_parsers.sql.script import Analysis, KnownTable, RoutineDefinition, Script
from headwater_parsers.sql.session.state import SqlSession
from headwater_parsers.sql.standalone import SqlQuestion, build_script
from headwater_parsers.sql.statements import settings
from headwater_parsers.sql.text.blocks import ScriptBlock
from headwater_parsers.sql.text.grammar import Grammar, silence_sqlglot
from headwater_parsers.sql.text.tokens import TokenSpan

SUFFIXES = frozenset(f".{suffix}" for suffix in ("sql", "hql", "q", "ddl", "pks", "pkb", "pls", "prc", "trg", "bteq"))
UNREAD_CAUSES = frozenset({"parse_failure", "unsupported_sql", "truncated_sql"})
_JINJA = re.compile(r"\{%|\{\{[^{}\"']|\{\{ ")
_LIVE_OR_PLACEHOLDER = re.compile(r"(?i)\blive\.|[{}<>%]|[&:]\w")
_DEFINED_NAME = re.compile(
    r"\b(?:create|alter|replace|editionable|definer\s*=\s*\S+)\s+(?:proc|procedure|function|package|type|macro)\s+"
    r"(?:body\s+)?([^\s(;]+)",
    re.IGNORECASE,
)
_LINE = re.compile(r"line (\d+)")
_NAME_IN_GAP = re.compile(r"(?:the name|schema of) (\S+)")  # a table that cannot be named in full


class _DefinitionReader(ScriptReplay):
    """Collects the definitions of a script without replaying their bodies, which would take most of the time."""

    def _replay_statement(self, statement: TokenSpan) -> None:
        settings.apply(statement, self.session)

    def _replay_definition(self, block: ScriptBlock) -> None:
        resolver, header = self.session.resolver, block.routine
        if header and header.name and header.kind in CALLABLE_KINDS and (header.has_body or header.kind == "TYPE"):
            name = resolver.normalise_name(header.name)
            self.routines.registry.define(Routine(header, block, name, resolver.defaults, ()))


class Repository:
    """The routines and tables that the files of one repository define."""

    def __init__(self, scripts: Mapping[Path, Script], others: Mapping[Path, Path], dialect: str) -> None:
        """`others` are further files of the repository. One is read only if a routine that it names is asked for."""
        self._scripts, self._others, self._dialect = scripts, dict(others), dialect
        self._alone = {path: analyse(script) for path, script in scripts.items()}
        self._routines: defaultdict[Ref, dict[str, tuple[Path, RoutineDefinition]]] = defaultdict(dict)
        self._tables: dict[Ref, tuple[Path, KnownTable]] = {}
        self._triggered: set[Ref] = set()
        for path, analysis in self._alone.items():
            self._add_routines(path, analysis)
            for table in analysis.created:
                names = tuple(column.name for column in table.fields)
                self._tables[fold_ref(table.ref)] = path, KnownTable(table.ref, names, table.complete)
        self._others_by_routine: defaultdict[str, list[Path]] = defaultdict(list)
        for path, file in others.items():
            for name in set(_DEFINED_NAME.findall(_text_of(file))):
                self._others_by_routine[last_part(name)].append(path)

    def _add_routines(self, path: Path, analysis: Analysis) -> None:
        self._triggered.update(map(fold_ref, analysis.triggered))
        for routine in analysis.routines:
            self._routines[fold_ref(routine.ref)].setdefault(routine.signature, (path, routine))

    def _read_definitions(self, routine: Ref) -> None:
        """Read the other files that seem to define a routine, the smallest first, until all its parts are known."""
        paths = self._others_by_routine.pop(last_part(routine.name.removesuffix("()")), [])
        for path in sorted(set(paths) & self._others.keys(), key=lambda path: self._others[path].stat().st_size):
            if self._routines[routine].keys() in (set(), {"PACKAGE"}, {"PACKAGE BODY"}):
                script = _script_of(_text_of(self._others.pop(path)), self._dialect)
                session = SqlSession(script, Grammar(script.dialect))
                with silence_sqlglot():
                    _DefinitionReader(script, session).run()
                self._add_routines(path, Analysis(routines=tuple(session.calls.defined.values())))

    def analysis_of(self, path: Path) -> Analysis:
        """Give a file what it asks for from the other files, as the server does, until it asks for nothing new."""
        script, analysis = self._scripts[path], self._alone[path]
        routines: dict[Ref, None] = {}
        tables: dict[Ref, None] = {}
        for level in count(1):
            new = sorted(set(map(fold_ref, analysis.asked_routines)) - routines.keys())
            while new:
                routines |= dict.fromkeys(new)
                for ref in new:
                    self._read_definitions(ref)
                found = (routine for ref in new for _, routine in self._routines[ref].values())
                guessed = likely_callees(found) if level >= LEVELS_BEFORE_GUESSING else ()
                new = sorted(set(map(fold_ref, guessed)) - routines.keys())
            tables |= dict.fromkeys(ref for ref in map(fold_ref, analysis.asked) if ref in self._tables)
            definitions = (one for ref in routines for one in self._routines.get(ref, {}).values())
            supplied = replace(
                script,
                routines=tuple(routine for source, routine in definitions if source != path),
                tables=tuple(table for source, table in map(self._tables.__getitem__, tables) if source != path),
                triggered=tuple(ref for ref in routines if ref in self._triggered),
            )
            if supplied == script:
                break
            script, analysis = supplied, analyse(supplied)
        return analysis


@dataclass
class Findings:
    """What was found in the files so far. The counts are by repository, and each example starts with its place."""

    files: Counter[str] = field(default_factory=Counter)
    unread: Counter[str] = field(default_factory=Counter)
    may_hide_table: Counter[str] = field(default_factory=Counter)
    causes: defaultdict[str, dict[Path, str]] = field(default_factory=lambda: defaultdict(dict))
    files_by_cause: Counter[str] = field(default_factory=Counter)
    lost: list[str] = field(default_factory=list)
    invented: list[str] = field(default_factory=list)
    writes: int = 0
    foreign: int = 0  # files that are not SQL of the dialect, which count towards nothing else
    foreign_unread: int = 0

    def add(self, path: Path, sql: str, dialect: str, analysis: Analysis) -> None:
        """Count one file, whose path starts with its repository."""
        repository, lines = path.parts[0], sql.split("\n")
        gaps = [gap for gap in analysis.gaps if gap.cause not in FIELD_ONLY_GAP_CAUSES]
        if is_other_language(sql, dialect):
            self.foreign += 1
            self.foreign_unread += any(gap.cause in UNREAD_CAUSES for gap in gaps)
            return
        self.files[repository] += 1
        self.unread[repository] += any(gap.cause in UNREAD_CAUSES for gap in gaps)
        self.may_hide_table[repository] += bool(gaps)
        self.files_by_cause.update({gap.cause for gap in gaps})
        for gap in gaps:
            line, detail = _line_of(gap.detail), gap.detail.partition(": ")[2]
            kind = re.sub(r"`[^`]*`|\S*[\w)]\.\S+|\d+", "…", detail)[:80]
            example = f"{path}:{line}: {detail[:100]} | {' '.join(' '.join(lines[line - 1 : line + 2]).split())[:160]}"
            self.causes[f"{gap.cause}: {kind}"].setdefault(path, example)
        self.writes += sum(1 for _ in scan_writes(sql))
        self.lost += [f"{path}:{text}" for text in lost_writes(sql, analysis)]
        self.invented += [f"{path}: {name}" for name in invented_tables(sql, analysis)]


def _line_of(detail: str) -> int:
    return int(match[1]) if (match := _LINE.search(detail)) else 1


def lost_writes(sql: str, analysis: Analysis) -> Iterator[str]:
    """Yield the line and text of each write that has neither a connection nor a gap."""
    intermediate = {last_part(ref.name) for ref in (*analysis.scratch, *analysis.undone)}
    explained = {last_part(flow.downstream.name) for flow in analysis.flows}
    explained |= {last_part(gap.ref.name) for gap in analysis.gaps if gap.ref}
    explained |= {last_part(name) for gap in analysis.gaps for name in _NAME_IN_GAP.findall(gap.detail)}
    gap_lines = {_line_of(gap.detail) for gap in analysis.gaps}
    for write in scan_writes(sql):
        is_intermediate = write.target in intermediate or write.target.startswith(("#", "@"))
        sources = {name for name in write.sources - intermediate if not name.startswith(("#", "@"))}
        if write.target == "identifier" and analysis.flows:  # the scan cannot work out the name
            continue
        if write.stored_as and any(write.stored_as.lower().rstrip("/").endswith(name) for name in explained):
            continue
        if sources and not (is_intermediate or write.target in explained or gap_lines.intersection(write.lines)):
            yield f"{write.lines.start}: {write.text[:200]}"


def invented_tables(sql: str, analysis: Analysis) -> list[str]:
    """Return each connected table that is named like a keyword or a CTE, is in LIVE, or holds part of a placeholder."""
    files, doubtful = dict(analysis.urls), doubtful_names(sql)
    names = {ref.name for flow in analysis.flows for ref in (flow.upstream, flow.downstream) if ref not in files}
    return sorted(name for name in names if last_part(name) in doubtful or _LIVE_OR_PLACEHOLDER.search(name))


def _text_of(path: Path) -> str:
    data = path.read_bytes()
    return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")


def _script_of(sql: str, dialect: str) -> Script:
    return build_script(SqlQuestion(sql, dialect, "db", "main"))


def _repositories(corpora: list[Path]) -> dict[str, dict[Path, Path]]:
    """Return each repository's files, by paths that start with its name. Folders of one name are one repository."""
    found: defaultdict[str, dict[Path, Path]] = defaultdict(dict)
    for corpus in corpora:
        for file in sorted(corpus.glob("*/**/*")):
            if file.suffix.lower() in SUFFIXES and file.is_file():
                found[file.relative_to(corpus).parts[0]][file.relative_to(corpus)] = file
    return found


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench sql_corpus", description=__doc__)
    parser.add_argument("dialect")
    parser.add_argument("corpora", type=Path, nargs="+", metavar="corpus", help="a folder of repositories")
    parser.add_argument("--causes", type=int, default=15, help="how many of the commonest causes to print")
    parser.add_argument("--examples", type=int, default=2, help="how many examples to print for each cause")
    parser.add_argument("--max-bytes", type=int, default=200_000, help="leave out larger files, which are mostly data")
    parser.add_argument(
        "--definitions", type=Path, help="a folder of the whole repositories, of which each corpus has only a sample"
    )
    options = parser.parse_args(arguments)
    whole = _repositories([options.definitions] if options.definitions else [])

    findings, left_out, start = Findings(), 0, time.process_time()
    for name, files in _repositories(options.corpora).items():
        small = {path: _text_of(file) for path, file in files.items() if file.stat().st_size <= options.max_bytes}
        texts = {path: sql for path, sql in small.items() if not _JINJA.search(sql)}
        left_out += len(files) - len(texts)
        scripts = {path: _script_of(sql, options.dialect) for path, sql in texts.items()}
        repository = Repository(scripts, whole.get(name, {}), options.dialect)
        for path, sql in texts.items():
            findings.add(path, sql, options.dialect, repository.analysis_of(path))
    if not (total := findings.files.total()):
        parser.error("no folder inside the corpus holds a SQL file")

    figures = {
        "files": total,
        "files left out, as templates or for their size": left_out,
        "files left out, as not SQL of this dialect": findings.foreign,
        "% of files that could not be read in full": 100 * findings.unread.total() / total,
        "  with those that are not SQL of this dialect": 100
        * (findings.unread.total() + findings.foreign_unread)
        / (total + findings.foreign),
        "% of files with a gap that may hide a table": 100 * findings.may_hide_table.total() / total,
        **{f"  {cause}": 100 * number / total for cause, number in findings.files_by_cause.most_common()},
        "writes that the scan found": findings.writes,
        "writes with neither a connection nor a gap": len(findings.lost),
        "tables that look invented": len(findings.invented),
        "CPU seconds": time.process_time() - start,
    }
    show(f"Files read as {options.dialect}", figures)
    print("\nFiles, those that could not be read, and those with a gap that may hide a table")
    for name, number in findings.files.items():
        print(f"  {name[:58]:<60}{number:>6}{findings.unread[name]:>6}{findings.may_hide_table[name]:>6}")
    for cause, examples in sorted(findings.causes.items(), key=lambda item: -len(item[1]))[: options.causes]:
        print(f"\n{len(examples)} files: {cause}", *list(examples.values())[: options.examples], sep="\n    ")
    for title, found in (("Neither a connection nor a gap", findings.lost), ("Looks invented", findings.invented)):
        if found:
            print(f"\n{title}", *found[: options.causes * options.examples], sep="\n    ")
