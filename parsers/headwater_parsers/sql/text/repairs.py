"""Parse a query or a write, first taking out valid syntax that sqlglot refuses and lineage does not depend on."""

from sqlglot import exp

from headwater_parsers.sql.dialects import word_set
from headwater_parsers.sql.text.grammar import Grammar
from headwater_parsers.sql.text.tokens import STRING, Statement, name_parts, read
from headwater_parsers.sql.text.wholeness import check_whole

_WRITES = ("INSERT", "UPDATE", "DELETE", "MERGE")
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
    ("REMOVE DUPLICATES", "WHEN NOT MATCHED THEN INSERT ROW"),
    ("FROM STREAM", "FROM"),
    ("JOIN STREAM", "JOIN"),
)
_BY_FIRST_WORD = {
    first: [(old.split(), new) for old, new in _PHRASES if old.split()[0] == first]
    for first in (old.split()[0] for old, _ in _PHRASES)
}
_PLACEHOLDER_STARTS = frozenset({"%", "IDENTIFIER", "INTERVAL", "DATE", "TIMESTAMP", "EXTRACT"})
_BEFORE_A_VALUE = word_set(
    ", ( [ = < > <= >= <> != + - * / || SELECT AND OR IN LIKE ILIKE BETWEEN WHEN THEN ELSE LIMIT OFFSET INTERVAL VALUES"
)
_XML_METHODS = ("VALUE", "QUERY", "EXIST", "NODES")
_AFTER_A_TABLE = frozenset({"", ")", ",", ".", "AS", "WHERE", "JOIN", "ON", "LEFT", "INNER", "GROUP BY", "ORDER BY"})


def parse(statement: Statement, grammar: Grammar) -> exp.Expr:
    check_whole(statement, grammar.rules)
    statement = _rephrase(statement, grammar)
    if not _PLACEHOLDER_STARTS.isdisjoint(statement.words):
        statement = _fill_placeholders(statement, grammar)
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


def _rephrase(statement: Statement, grammar: Grammar) -> Statement:
    for at in reversed([at for at, word in enumerate(statement.words) if word in _BY_FIRST_WORD]):
        for old, new in _BY_FIRST_WORD.get(statement.word(at), ()):
            end = at + len(old)
            if statement.words[at:end] == old and not (old[-1] == "STREAM" and _is_table(statement, end, grammar)):
                statement = statement.splice(at, end, read(new, grammar))
                break
    return statement


def _fill_placeholders(statement: Statement, grammar: Grammar) -> Statement:
    """Put values where drivers and statistics views left placeholders, and names for IDENTIFIER('name')."""
    for at in reversed([at for at, word in enumerate(statement.words) if word in _PLACEHOLDER_STARTS]):
        word, after = statement.words[at], statement.words[at + 1 : at + 5]
        end, text = at, ""
        if word == "%":
            if after[:1] == ["("] and after[2:] == [")", "S"]:
                end = at + 5
            elif after[:1] in (["S"], ["D"]) and statement.word(at - 1) in _BEFORE_A_VALUE:
                end = at + 2
            text = "(NULL)" if statement.word(at - 1) in ("IN", "VALUES") else "NULL"
        elif word == "IDENTIFIER":
            if after[:3] == ["(", STRING, ")"] and name_parts(text := statement.tokens[at + 2].text, False):
                end = at if grammar.rules.positional_columns else at + 4
        elif word == "EXTRACT":
            if after[:2] == ["(", "$"]:
                end, text = at + 4, "EXTRACT(YEAR"
        elif after[:1] == ["$"] and not grammar.rules.positional_columns:
            end, text = at + 3, f"{word} '1'"
        if end > at:
            statement = statement.splice(at, end, read(text, grammar))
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
        elif word in _XML_METHODS and before == "." and after == "(":
            statement = _without_method(statement, at, grammar)
        elif word == "FROM" and "DELETE" in (before, statement.word(0)) and _has_two_froms(statement, at):
            statement = statement.splice(at, at + 1)
        elif after == "(" and (word == "OPTION" or (word == "WITH" and _hints_an_insert(statement, at))):
            statement = statement.splice(at, statement.closing(at + 1) + 1)
        elif word in ("+", "-", "*", "/", "%", "&", "|", "^") and after == "=" and statement.touches(at + 1):
            name = statement.part(at - 1 - (statement.word(at - 2) == "@"), at + 1)
            statement = statement.splice(at + 2, at + 2, name).splice(at, at + 1)
    return statement


def _has_two_froms(statement: Statement, at: int) -> bool:
    return statement.find(("FROM",)) == at and statement.find(("FROM",), at + 1) is not None


def _without_method(statement: Statement, at: int, grammar: Grammar) -> Statement:
    """Make `x.value(...)` a call with `x` as its argument, since sqlglot loses the columns before a method."""
    start = at - 2
    if statement.word(start) == ")":
        return statement.splice(at - 1, statement.closing(at + 1) + 1, read("+ ''", grammar))
    while statement.word(start - 1) == ".":
        start -= 2
    start -= statement.word(start - 1) == "@"
    call = read(f"{'nodes' if statement.words[at] == 'NODES' else 'xml_value'}()", grammar)
    return statement.splice(start, statement.closing(at + 1) + 1, call.splice(2, 2, statement.part(start, at - 1)))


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
