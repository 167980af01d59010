"""Parse a query or a write, first taking out valid syntax that sqlglot refuses and lineage does not depend on."""

from sqlglot import exp

from headwater_parsers.sql.dialects import word_set
from headwater_parsers.sql.gaps import UnreadableError
from headwater_parsers.sql.text.grammar import Grammar
from headwater_parsers.sql.text.tokens import CLOSERS, OPENERS, Statement, read

# Compiled, sqlglot's parser recurses on the C stack, where running out is a crash and not an exception.
MAX_NESTING = 120

_WRITES = ("INSERT", "UPDATE", "DELETE", "MERGE")
_NO_LAST_WORD = word_set(
    """, . ( = + - / < > <= >= <> != || :: SELECT FROM WHERE JOIN ON AND OR NOT AS IN SET UNION WHEN THEN ELSE CASE
    USING INTO WITH HAVING LEFT RIGHT INNER OUTER FULL CROSS BETWEEN LIKE DISTINCT"""
) | {"GROUP BY", "ORDER BY", "PARTITION BY"}
_PREFIX_OPERATORS = frozenset({"NOT", "-", "+", "~", "!"})

# Runs of words that are dropped wherever they stand, and what replaces them.
_PHRASES = (
    ("OVERRIDING SYSTEM VALUE", ""),
    ("OVERRIDING USER VALUE", ""),
    ("WITH SCHEMA EVOLUTION", ""),
    ("WITH NO SCHEMA BINDING", ""),
    ("WITH NO DATA", ""),
    ("WITH CHECK OPTION", ""),
    ("WITH LOCAL CHECK OPTION", ""),
    ("WITH CASCADED CHECK OPTION", ""),
    ("WITH READ ONLY", ""),
    ("WHERE CURRENT OF", "WHERE 0 = :"),
    ("UPDATE ALL BY NAME", "UPDATE SET *"),
    ("INSERT ALL BY NAME", "INSERT *"),
    ("THEN INSERT DEFAULT VALUES", "THEN DO NOTHING"),
    ("FROM STREAM", "FROM"),
    ("JOIN STREAM", "JOIN"),
)
_BY_FIRST_WORD = {
    first: [(old.split(), new) for old, new in _PHRASES if old.split()[0] == first]
    for first in (old.split()[0] for old, _ in _PHRASES)
}
_AFTER_A_TABLE = frozenset({"", ")", ",", ".", "AS", "WHERE", "JOIN", "ON", "LEFT", "INNER", "GROUP BY", "ORDER BY"})


def parse(statement: Statement, grammar: Grammar) -> exp.Expr:
    _check_whole(statement)
    statement = _rephrase(statement, grammar)
    output = None
    if grammar.rules.batches:
        statement, output = _cut_output(_plain_tsql(statement, grammar), grammar)
    tree = grammar.parse(statement.tokens, statement.sql)
    if output is not None:
        tree.set("returning", output)
    return tree


def parse_expression(expression: Statement, grammar: Grammar) -> exp.Expr:
    """An expression, or one with a FROM as PL/pgSQL allows, as the query that selects it."""
    return parse(expression.splice(0, 0, read("SELECT", grammar)), grammar)


def _check_whole(statement: Statement) -> None:
    depth = cases = prefixes = 0
    for word in statement.words:
        if word in OPENERS:
            depth += 1
        elif word in CLOSERS:
            depth -= 1
        elif word == "CASE":
            cases += 1
        elif word == "END" and cases:
            cases -= 1
        prefixes = prefixes + 1 if word in _PREFIX_OPERATORS else 0
        if depth + cases + prefixes > MAX_NESTING:
            raise UnreadableError("unsupported_sql", f"the SQL is nested more than {MAX_NESTING} deep")
    dangling = statement.word(len(statement) - 1) in _NO_LAST_WORD and statement.word(len(statement) - 2) not in (
        ".",
        ":",
        "@",
        "AS",
    )
    if statement.cut or depth > 0 or dangling or statement.words[-2:] == [".", "."]:
        if statement.cut or not statement.sql[statement.tokens[-1].end + 1 :].strip():
            raise UnreadableError("truncated_sql", "the text ends in the middle of the statement")
        raise UnreadableError("parse_failure", "the statement is unfinished")


def _rephrase(statement: Statement, grammar: Grammar) -> Statement:
    for at in reversed([at for at, word in enumerate(statement.words) if word in _BY_FIRST_WORD]):
        for old, new in _BY_FIRST_WORD.get(statement.word(at), ()):
            end = at + len(old)
            if statement.words[at:end] == old and not (old[-1] == "STREAM" and _is_table(statement, end, grammar)):
                statement = statement.splice(at, end, read(new, grammar))
                break
    return statement


def _is_table(statement: Statement, after: int, grammar: Grammar) -> bool:
    """Whether STREAM is a table's name, rather than Databricks's way to read the table that follows."""
    return not grammar.rules.overwrites_partitions or statement.word(after) in _AFTER_A_TABLE


def _plain_tsql(statement: Statement, grammar: Grammar) -> Statement:
    for at in range(len(statement) - 2, 0, -1):
        word, before, after = statement.word(at), statement.word(at - 1), statement.word(at + 1)
        if word == "TOP" and before in _WRITES and after == "(":
            end = statement.closing(at + 1) + 1
            # A DELETE of some rows must not look like a DELETE of all.
            if before == "DELETE" and statement.find(("WHERE",), at) is None:
                statement = statement.splice(len(statement), len(statement), read("WHERE 1 = 1", grammar))
            statement = statement.splice(at, end + (statement.word(end) == "PERCENT"))
        elif after == "(" and (word == "OPTION" or (word == "WITH" and _hints_an_insert(statement, at))):
            statement = statement.splice(at, statement.closing(at + 1) + 1)
        elif word in ("+", "-", "*", "/", "%", "&", "|", "^") and after == "=" and statement.touches(at + 1):
            name = statement.part(at - 1 - (statement.word(at - 2) == "@"), at + 1)
            statement = statement.splice(at + 2, at + 2, name).splice(at, at + 1)
    return statement


def _hints_an_insert(statement: Statement, at: int) -> bool:
    at -= 1
    while statement.word(at - 1) == ".":
        at -= 2
    return statement.word(at - 1) in ("INSERT", "INTO")


def _cut_output(statement: Statement, grammar: Grammar) -> tuple[Statement, exp.Returning | None]:
    """Take out an OUTPUT clause. With INTO it is a second write, which sqlglot reads only in part."""
    start = statement.find(("OUTPUT",)) if "OUTPUT" in statement.words else None
    if start is None or statement.find(_WRITES) is None:
        return statement, None
    end = statement.find(("FROM", "WHERE", "SELECT", "VALUES", "DEFAULT"), start) or len(statement)
    clause, rest = statement.part(start + 1, end), statement.splice(start, end)
    into = clause.find(("INTO",))
    if into is None:
        return rest, None
    insert = clause.part(into).splice(0, 0, read("INSERT", grammar))
    insert = insert.splice(len(insert), len(insert), clause.part(0, into).splice(0, 0, read("SELECT", grammar)))
    tree = grammar.parse(insert.tokens, statement.sql)
    return rest, exp.Returning(expressions=tree.expression.expressions, into=tree.this)
