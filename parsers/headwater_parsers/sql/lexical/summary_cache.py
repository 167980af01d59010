"""Summarise a text with as little work as the texts before it allow. The result is always that of a full scan.

These are tried in turn, from the cheapest:

1. A text with a known layout, and known digits where they matter, is not split at all.
2. A text whose code is known, with the literals that can affect lineage, is split but not scanned.
3. A text that differs from a scanned one only in the numbers that end its tables' names adapts that one's summary. The
   runs of a job often differ so, as in `tmp_17` and `tmp_18`.
"""

import re
from array import array
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate
from operator import itemgetter

from msgspec import Struct
from msgspec.structs import replace
from xxhash import xxh3_128_digest

from headwater_parsers.sql.lexical.clients import sent_sql
from headwater_parsers.sql.lexical.constants import Constants, hash_constants
from headwater_parsers.sql.lexical.layouts import (
    DIGITS_TO_ZERO,
    MAX_LAYOUT_CHARS,
    SpanGetter,
    has_numbered_tag,
    id_spans,
    layout_hash,
    span_getter,
)
from headwater_parsers.sql.lexical.literals import find_call_arguments, find_plain_literals
from headwater_parsers.sql.lexical.summaries import StatementSummary, summarise_tokens, with_tables_renamed
from headwater_parsers.sql.lexical.tokens import PARTS_PER_MATCH, LexedText, lexer_for, split_once
from headwater_parsers.sql.lexical.transactions import TransactionStep
from headwater_parsers.sql.transactions import Action
from headwater_parsers.staging.names import number_staging

_MAX_CACHED_TEXTS = 8192  # each takes about 6 KB
_MAX_CACHED_LAYOUTS = 16_384  # a statement has one for each length of its numbers
_MAX_CACHED_CHARS = 200_000  # longer texts are not cached, which bounds the size of an entry
_MAX_SCANNED_CHARS = 2 * 2**20  # a longer text is assumed to write, and only the names near its start are found
_MAX_VARIANTS = 4  # how many scanned texts to keep among those that differ only in the numeric suffixes of words
_NUMERIC_SUFFIX = re.compile(r"([0-9][\w#$@]*)")
_STEM = re.compile(r"[\w#$@]*")
_DIGIT = re.compile(r"[0-9]")
_NO_CONSTANTS = Constants()

_LiteralGetter = Callable[[list[str]], Sequence[str]] | None


class _ScannedText(Struct, frozen=True):
    """A text that was scanned in full, kept so that its summary can be adapted to similar texts."""

    summary: StatementSummary
    literals: tuple[int, ...]  # where the literals that can affect lineage are in the result of `Lexer.split`
    get_literals: _LiteralGetter  # picks those out
    literals_hash: bytes
    stems: list[str]  # for each word that contains a digit, the part before the first digit
    suffixes: list[str]  # the rest of each of those words
    unquoted_stems: frozenset[str]  # the stems that appear in no literal or quoted name
    tables: frozenset[str]  # the names that stand only for tables


class _Layout(Struct, frozen=True):
    """Where things are in the texts of one layout."""

    scanned: _ScannedText
    # Picks out the suffixes of words, and then the literals that have digits and can affect lineage.
    get_digits: SpanGetter
    literals_hash: int  # of those literals, as `scanned` has them
    offsets: Sequence[int]  # of each part in the result of `Lexer.split`


# A summary, with the scanned text that it is from unless it is not cached.
_Found = tuple[StatementSummary, _ScannedText | None]


def summarise(sql: str, dialect: str | None) -> StatementSummary:
    """Return the summary of a text."""
    if len(sql) > MAX_LAYOUT_CHARS:
        return _summarise_with_staging(sql, dialect)[0]
    key = layout_hash(sql)
    known = _layout_cache(key, dialect)
    if not (known and (layout := known[0])):
        summary, scanned = _summarise_with_staging(sql, dialect)
        # Many layouts never come again, so the work waits for the second sight.
        known[:] = [_find_layout(sql, dialect, scanned) if known and scanned else None]
        return summary
    digits = layout.get_digits(sql)
    if cached := _digits_cache(key, hash(digits), dialect):
        return cached[0]
    words = len(layout.scanned.suffixes)
    if hash(digits[words:]) == layout.literals_hash and (adapted := _adapt(layout.scanned, digits[:words])):
        cached.append(adapted)
        return adapted
    summary, scanned = _summarise_with_staging(sql, dialect)
    if scanned and scanned.literals == layout.scanned.literals:
        cached.append(summary)
    return summary


def constants_of(sql: str, dialect: str | None, summary: StatementSummary) -> Constants:
    """Return the constants in the formulas of a text, given its summary."""
    if not (indexes := summary.constant_parts):
        return _NO_CONSTANTS
    if not summary.is_script and (known := _layout_cache(layout_hash(sql), dialect)) and (layout := known[0]):
        offsets = layout.offsets
        return hash_constants([sql[offsets[index] : offsets[index + 2]] for index in indexes])
    parts = split_once(lexer_for(dialect), sent_sql(sql, dialect) if summary.is_script else sql)
    return hash_constants([parts[index] + parts[index + 1] for index in indexes])


def _find_layout(sql: str, dialect: str | None, scanned: _ScannedText) -> _Layout | None:
    parts = split_once(lexer_for(dialect), sql)
    # The lexer changes a NUL and a byte order mark, and an unclosed quote takes in the line break that it adds.
    if not parts[-1] or "\0" in sql or sql.startswith("\ufeff") or has_numbered_tag(sql):
        return None
    # The tag of a dollar quote is also in its match.
    lengths = (0 if index % PARTS_PER_MATCH == 3 else len(part) for index, part in enumerate(parts))
    offsets = array("I", accumulate(lengths, initial=0))
    for start, _ in id_spans(sql):
        # An id must be in the rest of a match. As code or as a number, its letters would decide where tokens end.
        if (bisect_right(offsets, start) - 1) % PARTS_PER_MATCH != 2:
            return None
    suffixes = [
        suffix.span()
        for index in range(0, len(parts), PARTS_PER_MATCH)
        for suffix in _NUMERIC_SUFFIX.finditer(sql, offsets[index], offsets[index + 1])
    ]
    spans = ((offsets[index], offsets[index + 2]) for index in scanned.literals)
    get_digits = span_getter([*suffixes, *(span for span in spans if _DIGIT.search(sql, *span))])
    return _Layout(scanned, get_digits, hash(get_digits(sql)[len(suffixes) :]), offsets)


def _summarise_with_staging(sql: str, dialect: str | None) -> _Found:
    found = _summarise_text(sql, dialect)
    if dialect in ("bigquery", "snowflake") and (numbered := number_staging(sql)) != sql:
        same, _ = _summarise_text(numbered, dialect)  # an engine names its staging anew each time
        hashes = {"fingerprint": same.fingerprint, "structure_hash": same.structure_hash}
        return replace(found[0], **hashes, table_tokens=same.table_tokens), None
    return found


def _summarise_script(sql: str, dialect: str | None) -> StatementSummary | None:
    """Summarise the SQL that a client would send for a text, or return None if that is the text itself."""
    sent = sent_sql(sql, dialect)
    return None if sent == sql else replace(_summarise_text(sent, dialect, is_sent=True)[0], is_script=True)


def _summarise_text(sql: str, dialect: str | None, *, is_sent: bool = False) -> _Found:
    # Only plain SQL is cached, so a text whose code is in the cache has no client's commands, except in its comments.
    if not is_sent and (len(sql) > _MAX_CACHED_CHARS or _may_have_sql_in_comments(sql)):
        return _summarise_script(sql, dialect) or _summarise_text(sql, dialect, is_sent=True)[0], None
    if len(sql) > _MAX_SCANNED_CHARS:
        return _summarise_start(sql, dialect), None
    lexer = lexer_for(dialect)
    parts = split_once(lexer, sql)
    if len(sql) > _MAX_CACHED_CHARS:
        tokens = lexer.tokens(parts)
        return summarise_tokens(tokens, find_plain_literals(tokens)), None
    kinds = "".join(parts[1::PARTS_PER_MATCH]).encode().translate(DIGITS_TO_ZERO)
    words = "\0".join(parts[::PARTS_PER_MATCH])
    code_hash = _hash(words, b"\0" + kinds)
    # The code alone decides which literals can affect lineage, so the getter for them is cached under the code's hash.
    cached_getter = _getter_cache(code_hash, lexer.dialect)
    if cached_getter and (cached := _summary_cache(code_hash, _hash_literals(cached_getter[0], parts), lexer.dialect)):
        return cached[0]
    if not is_sent and (summary := _summarise_script(sql, dialect)):
        return summary, None
    pieces = _NUMERIC_SUFFIX.split(words)
    variants = _variant_cache(_hash("\1".join(pieces[::2]), kinds), lexer.dialect)
    for scanned in tuple(variants):
        if _hash_literals(scanned.get_literals, parts) == scanned.literals_hash and (
            summary := _adapt(scanned, pieces[1::2])
        ):
            break
    else:
        scanned = _scan_text(lexer.tokens(parts), parts, pieces)
        summary = scanned.summary
        variants[:] = [scanned, *variants[: _MAX_VARIANTS - 1]]
    cached_getter[:] = [scanned.get_literals]
    _summary_cache(code_hash, scanned.literals_hash, lexer.dialect)[:] = [(summary, scanned)]
    return summary, scanned


def _summarise_start(sql: str, dialect: str | None) -> StatementSummary:
    (head, _), text_hash = _summarise_text(sql[:_MAX_CACHED_CHARS], dialect, is_sent=True), _hash(sql)
    return replace(
        head,
        fingerprint=text_hash,
        structure_hash=text_hash,
        table_tokens=(),
        constant_parts=(),
        steps=(TransactionStep(Action("ddl"), 0, 0),),  # the part that was not scanned may commit
        ambiguous_names=head.mentions,
        inert=False,
        writes=True,
    )


def _may_have_sql_in_comments(sql: str) -> bool:
    """Say whether a text may have MySQL's executed comments, or the cells of a Databricks notebook."""
    return "/*!" in sql or "/*M!" in sql or "COMMAND --" in sql or "notebook source" in sql


@lru_cache(maxsize=_MAX_CACHED_LAYOUTS)
def _layout_cache(layout: bytes, dialect: str | None) -> list[_Layout | None]:
    """Return a list in which the caller keeps the cached value, and which is empty on a cache miss.

    The next four caches work in the same way. All are keyed by hashes, so that they keep no SQL text in memory.
    """
    return []


@lru_cache(maxsize=_MAX_CACHED_LAYOUTS)
def _digits_cache(layout: bytes, digits_hash: int, dialect: str | None) -> list[StatementSummary]:
    return []


@lru_cache(maxsize=_MAX_CACHED_TEXTS)
def _getter_cache(code_hash: bytes, dialect: str | None) -> list[_LiteralGetter]:
    return []


@lru_cache(maxsize=_MAX_CACHED_TEXTS)
def _summary_cache(code_hash: bytes, literals_hash: bytes, dialect: str | None) -> list[_Found]:
    return []


@lru_cache(maxsize=_MAX_CACHED_TEXTS)
def _variant_cache(hash_without_suffixes: bytes, dialect: str | None) -> list[_ScannedText]:
    return []


def _hash(text: str, suffix: bytes = b"") -> bytes:
    return xxh3_128_digest(text.encode("utf-8", "surrogatepass") + suffix)


def _hash_literals(get_literals: _LiteralGetter, parts: list[str]) -> bytes:
    return _hash("\0".join(get_literals(parts))) if get_literals else b""


def _scan_text(tokens: LexedText, parts: list[str], pieces: list[str]) -> _ScannedText:
    plain_literals = find_plain_literals(tokens)
    summary = summarise_tokens(tokens, plain_literals)
    ignored = plain_literals.difference(find_call_arguments(tokens, plain_literals))
    if any(text[0] in "0123456789." for _, text in summary.table_tokens):  # such as the end of BigQuery's `events-2`
        ignored = {index for index in ignored if tokens.key(index - 1) not in ("-", ".")}
    kept = tuple(part for index, part in tokens.part_indexes.items() if index not in ignored)
    get_literals = itemgetter(*(part + half for part in kept for half in (0, 1))) if kept else None
    quoted = "".join(get_literals(parts)).lower() if get_literals else ""
    stems = [_STEM.match(before[::-1])[0][::-1] for before in pieces[:-1:2]]  # type: ignore[index]
    tables = {name for name, _ in summary.table_tokens} - summary.ambiguous_names
    unquoted_stems = frozenset(stem for stem in stems if stem and stem.lower() not in quoted)
    return _ScannedText(
        summary,
        kept,
        get_literals,
        _hash_literals(get_literals, parts),
        stems,
        pieces[1::2],
        unquoted_stems,
        frozenset(tables),
    )


def _adapt(scanned: _ScannedText, suffixes: Sequence[str]) -> StatementSummary | None:
    """Adapt a scanned text's summary to other numeric suffixes. Return None unless only table names have changed."""
    texts: dict[str, str] = {}
    old_names: set[str] = set()
    new_names: set[str] = set()
    for stem, old_suffix, new_suffix in set(zip(scanned.stems, scanned.suffixes, suffixes, strict=True)):
        old, new = stem + old_suffix, stem + new_suffix
        old_name, new_name = old.lower(), new.lower()
        if old_name in old_names or new_name in new_names:  # one name has become two, or two have become one
            return None
        old_names.add(old_name)
        new_names.add(new_name)
        if old != new:
            if stem not in scanned.unquoted_stems or old_name not in scanned.tables:
                return None
            texts[old] = new
    return with_tables_renamed(scanned.summary, texts) if texts else scanned.summary
