"""Summarise a SQL text without parsing it: its fingerprint, its effects, and the tables that it names.

For example:

    INSERT INTO r SELECT x FROM a WHERE day = '2024-01-01'
    -> writes, mentions {"r", "a"}, and has the same fingerprint for any other day
"""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace
from xxhash import xxh3_128_digest

from headwater_parsers.sql.dialects import dialect_rules
from headwater_parsers.sql.lexical.constants import find_formula_literals
from headwater_parsers.sql.lexical.defaults import discards_temp_tables, head_words, is_local
from headwater_parsers.sql.lexical.effects import find_effects, session_statements
from headwater_parsers.sql.lexical.literals import (
    find_names_in_calls,
    normalise_text,
)
from headwater_parsers.sql.lexical.references import ReferenceScanner, TableReference
from headwater_parsers.sql.lexical.tokens import QUOTED, LexedText
from headwater_parsers.sql.lexical.transactions import TransactionStep, find_steps, has_commands
from headwater_parsers.sql.lexical.variables import find_assignments, reference_name


class StatementSummary(Struct, frozen=True):
    """What is known about a text before it is parsed. Tables go by the last part of their names, in lower case."""

    fingerprint: bytes  # shared by texts that differ only in comments, spacing, plain values and temp table names
    inert: bool  # the text certainly has no lineage and no effect on the session or its transaction
    writes: bool  # the text does more than read, change the session's defaults, and begin or end transactions
    sets_context: bool  # the text may change the session's defaults or variables
    ddl_tables: frozenset[str]  # the tables that the text creates, renames from or to, swaps or drops
    mentions: frozenset[str]  # every table that the text may refer to, including those in `ddl_tables`
    references: tuple[TableReference, ...] = ()  # in the order in which they take effect
    structure_hash: bytes = b""  # a hash of the normalised text with the table names taken out
    # The table names that were taken out, each as (name, text as written).
    table_tokens: tuple[tuple[str, str], ...] = ()
    # Table names that also stand for something else in the text, such as a column.
    ambiguous_names: frozenset[str] = frozenset()
    # Where the constants of its formulas are in the result of `Lexer.split`. Their values differ between the texts that
    # share a summary, so `constants_of` reads them from the text.
    constant_parts: tuple[int, ...] = ()
    steps: tuple[TransactionStep, ...] = ()  # what its statements do to the session's transaction
    sets_local: bool = False  # the text may set a search path for its transaction alone
    discards_temp_tables: bool = False
    is_script: bool = False  # the text has a client's commands, and all the above describes the SQL that it would send


def group_fingerprint(summaries: Sequence[StatementSummary]) -> bytes:
    """Return one fingerprint for texts that are analysed together. It ignores the names of their temp tables."""
    if len(summaries) == 1:
        return summaries[0].fingerprint
    placeholders = _temp_table_placeholders(
        [reference for summary in summaries for reference in summary.references],
        frozenset().union(*(summary.ambiguous_names for summary in summaries)),
    )
    return xxh3_128_digest(
        b"".join(
            _hash_with_table_names(summary.structure_hash, summary.table_tokens, placeholders) for summary in summaries
        )
    )


def with_tables_renamed(summary: StatementSummary, texts: dict[str, str]) -> StatementSummary:
    """Return the summary that the text would have with other words in place of these, which must only name tables."""
    names = {old.lower(): new.lower() for old, new in texts.items()}
    references = tuple(
        [
            TableReference(names[reference.name], reference.role, _with_last_word(reference, names[reference.name]))
            if reference.name in names
            else reference
            for reference in summary.references
        ]
    )
    table_tokens = tuple([(names.get(name, name), texts.get(text, text)) for name, text in summary.table_tokens])
    placeholders = _temp_table_placeholders(references, summary.ambiguous_names)
    return replace(
        summary,
        fingerprint=_hash_with_table_names(summary.structure_hash, table_tokens, placeholders),
        ddl_tables=frozenset(map(names.get, summary.ddl_tables, summary.ddl_tables)),
        mentions=frozenset(map(names.get, summary.mentions, summary.mentions)),
        references=references,
        table_tokens=table_tokens,
    )


def _with_last_word(reference: TableReference, word: str) -> str:
    return reference.spelling and reference.spelling.removesuffix(reference.name) + word


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def summarise_tokens(tokens: LexedText, plain_literals: set[int]) -> StatementSummary:
    """Build a summary from tokens. `summary_cache.summarise` calls this only for a text of a new kind."""
    plain_literals = plain_literals.difference(find_names_in_calls(tokens, plain_literals))
    effects, scanner = find_effects(tokens), ReferenceScanner(tokens, plain_literals)
    mentions = frozenset(reference.name for reference in scanner.references)
    table_indexes, ambiguous_names = dict(scanner.table_indexes), set[str]()
    for index, key in enumerate(tokens.keys):
        name = tokens.value(index).lower() if key == QUOTED else key
        if name in mentions and index not in table_indexes:
            if (
                tokens.key(index + 1) == "."
                and tokens.key(index + 3) != "."
                and not _is_schema(tokens, index, scanner.table_indexes)
            ):
                table_indexes[index] = name  # the table's name qualifies a column
            else:
                ambiguous_names.add(name)
    table_tokens: dict[tuple[str, str], str] = {}
    replacements = {
        index: table_tokens.setdefault((table_indexes[index], tokens.texts[index]), f"\0{len(table_tokens)}")
        for index in sorted(table_indexes)
    }
    structure_hash = xxh3_128_digest(
        _encode(f"{tokens.dialect}\0{normalise_text(tokens, plain_literals, replacements)}")
    )
    if "context" in effects:  # In Snowflake, the same name may mean another table after the defaults change.
        ambiguous_names |= mentions if tokens.dialect == "snowflake" else set()
    references = tuple(
        reference
        for index, reference in enumerate(scanner.references)
        if not index or reference.role != "use" or reference != scanner.references[index - 1]
    )
    steps, rules = find_steps(tokens), dialect_rules(tokens.dialect)
    statements = list(session_statements(tokens)) if "context" in effects else []
    references += tuple(
        TableReference(reference_name(assignment.name), "create")
        for start, end in statements
        for assignment in find_assignments(tokens, start, end, rules)
    )
    return StatementSummary(
        fingerprint=_hash_with_table_names(
            structure_hash, tuple(table_tokens), _temp_table_placeholders(references, frozenset(ambiguous_names))
        ),
        inert=not effects and not has_commands(steps),
        writes="write" in effects,
        sets_context="context" in effects,
        ddl_tables=frozenset(reference.name for reference in references if reference.role != "use")
        if "write" in effects
        else frozenset(),
        mentions=mentions,
        references=references,
        structure_hash=structure_hash,
        table_tokens=tuple(table_tokens),
        ambiguous_names=frozenset(ambiguous_names),
        constant_parts=tuple(tokens.part_indexes[index] for index in find_formula_literals(tokens, plain_literals)),
        steps=steps,
        sets_local=any(is_local(tokens, start, end) for start, end in statements),
        discards_temp_tables=any(discards_temp_tables(head_words(tokens, start, end)) for start, end in statements),
    )


def _is_schema(tokens: LexedText, index: int, tables: dict[int, str]) -> bool:
    return index + 2 in tables or tokens.key(index + 3) == "("


def _temp_table_placeholders(references: Sequence[TableReference], ambiguous_names: frozenset[str]) -> dict[str, str]:
    """Return a numbered placeholder for each name that means a temp table everywhere that it appears.

    Such a table could have any other name without changing the lineage, so fingerprints use the placeholder.
    """
    spellings: dict[str, str] = {}
    existing: set[str] = set()
    temp_names: dict[str, None] = {}
    excluded = set(ambiguous_names)
    for reference in references:
        if not reference.spelling or spellings.setdefault(reference.name, reference.spelling) != reference.spelling:
            excluded.add(reference.name)
        elif reference.role in ("temp", "temp_if_not_exists"):
            existing.add(reference.name)
            temp_names[reference.name] = None
        elif reference.role == "drop":
            existing.discard(reference.name)
        elif reference.role != "use" or reference.name not in existing:
            excluded.add(reference.name)
    return {name: f"\1{number}" for number, name in enumerate(temp_names) if name not in excluded}


def _hash_with_table_names(
    structure_hash: bytes, table_tokens: Sequence[tuple[str, str]], placeholders: dict[str, str]
) -> bytes:
    # In BigQuery one pair of quotes can enclose the whole path, and only the last part is the temp table's name.
    names = [
        text.rpartition(".")[0] + placeholders[name] if name in placeholders else text for name, text in table_tokens
    ]
    return xxh3_128_digest(structure_hash + _encode("\0".join(names)))
