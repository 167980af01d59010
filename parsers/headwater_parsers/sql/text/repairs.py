"""Parse a query or a write, after rewriting valid syntax that sqlglot rejects and that does not affect lineage.

For example:

    INSERT INTO t OVERRIDING SYSTEM VALUE SELECT x FROM a WHERE y = %s
    -> INSERT INTO t SELECT x FROM a WHERE y = NULL
"""

from itertools import pairwise

from sqlglot import exp

from headwater_parsers.sql.dialects import word_set
from headwater_parsers.sql.text.completeness import check_complete
from headwater_parsers.sql.text.expression_repairs import EXPRESSION_REPAIRS, FLINK_REPAIRS
from headwater_parsers.sql.text.grammar import Grammar
from headwater_parsers.sql.text.oracle_repairs import ORACLE_REPAIRS, with_whole_link_names
from headwater_parsers.sql.text.source_repairs import SOURCE_REPAIRS
from headwater_parsers.sql.text.target_repairs import TARGET_REPAIRS
from headwater_parsers.sql.text.tokens import STRING, TokenSpan, split_name_parts, tokenise_sql
from headwater_parsers.sql.text.tsql_repairs import TSQL_REPAIRS

_WRITE_KEYWORDS = ("INSERT", "UPDATE", "DELETE", "MERGE")
# Each phrase is replaced wherever it occurs in a statement. An empty replacement removes the phrase.
_PHRASE_REPLACEMENTS = (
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
)
_REPLACEMENTS_BY_FIRST_WORD = {
    first: [(old.split(), new) for old, new in _PHRASE_REPLACEMENTS if old.split()[0] == first]
    for first in (old.split()[0] for old, _ in _PHRASE_REPLACEMENTS)
}
_PLACEHOLDER_STARTS = frozenset({"%", "IDENTIFIER", "INTERVAL", "DATE", "TIMESTAMP", "EXTRACT"})
_BEFORE_A_VALUE = word_set(
    ", ( [ = < > <= >= <> != + - * / || SELECT AND OR IN LIKE ILIKE BETWEEN WHEN THEN ELSE LIMIT OFFSET INTERVAL VALUES"
)
_XML_METHODS = ("VALUE", "QUERY", "EXIST", "NODES")
_ASSIGNING_OPERATORS = ("+", "-", "*", "/", "%", "&", "|", "^")
_TSQL_SIMPLIFIED = frozenset({"TOP", "FROM", "OPTION", "WITH", *_XML_METHODS, *_ASSIGNING_OPERATORS})
_REPAIRS = {**SOURCE_REPAIRS, **TARGET_REPAIRS, **EXPRESSION_REPAIRS}
_REPAIRS_FOR_FLINK = {**_REPAIRS, **FLINK_REPAIRS}
_REPAIRS_FOR_ORACLE = {**_REPAIRS, **ORACLE_REPAIRS}
_REPAIRS_FOR_TSQL = {**_REPAIRS, **TSQL_REPAIRS}
_SPACED_COMPARISONS = frozenset({("!", "="), ("^", "="), ("<", ">"), ("<", "="), (">", "=")})


def parse(statement: TokenSpan, grammar: Grammar) -> exp.Expr:
    """Return the syntax tree of a query or a write. Raises an error with a pending gap if it cannot be parsed."""
    check_complete(statement, grammar.rules)
    if not _REPLACEMENTS_BY_FIRST_WORD.keys().isdisjoint(statement.words):
        statement = _replace_phrases(statement, grammar)
    repairs = _REPAIRS_FOR_FLINK if grammar.rules.connector_tables else _REPAIRS
    if grammar.rules.plsql:
        repairs, statement = _REPAIRS_FOR_ORACLE, _join_comparisons(with_whole_link_names(statement), grammar)
    elif grammar.rules.tsql_batches:
        repairs, statement = _REPAIRS_FOR_TSQL, _join_comparisons(statement, grammar)
    for index in statement.indexes_from_last(repairs):
        if repair := repairs.get(statement.word(index)):
            statement = repair(statement, index, grammar)
    if not _PLACEHOLDER_STARTS.isdisjoint(statement.words):
        statement = _fill_placeholders(statement, grammar)
    if "->" in statement.words:
        statement = _mark_json_arrows(statement, grammar)
    output = None
    if grammar.rules.tsql_batches:
        statement, output = _extract_output_clause(_simplify_tsql(statement, grammar), grammar)
    tree = grammar.parse(statement.tokens, statement.sql)
    if output is not None:
        tree.set("returning", output)
    return tree


def parse_expression(expression: TokenSpan, grammar: Grammar) -> exp.Expr:
    """Parse an expression as the query that selects it. The expression may have a FROM, as PL/pgSQL allows."""
    return parse(expression.splice(0, 0, tokenise_sql("SELECT", grammar)), grammar)


def _join_comparisons(statement: TokenSpan, grammar: Grammar) -> TokenSpan:
    """Oracle and T-SQL allow a space inside an operator, as in `> =`."""
    if _SPACED_COMPARISONS.isdisjoint(pairwise(statement.words)):
        return statement
    for index, pair in reversed(list(enumerate(pairwise(statement.words)))):
        if pair in _SPACED_COMPARISONS and (pair[0] != "^" or grammar.rules.plsql):
            statement = statement.splice(index, index + 2, tokenise_sql("".join(pair).replace("^", "!"), grammar))
    return statement


def _replace_phrases(statement: TokenSpan, grammar: Grammar) -> TokenSpan:
    for index in statement.indexes_from_last(_REPLACEMENTS_BY_FIRST_WORD):
        for old, new in _REPLACEMENTS_BY_FIRST_WORD.get(statement.word(index), ()):
            end = index + len(old)
            if statement.words[index:end] == old:
                statement = statement.splice(index, end, tokenise_sql(new, grammar))
                break
    return statement


def _mark_json_arrows(statement: TokenSpan, grammar: Grammar) -> TokenSpan:
    """Rewrite `f(doc -> 'key')` as `f(+doc -> 'key')`, because sqlglot takes `doc` for the parameter of a lambda."""
    rules = grammar.rules
    if rules.overwrites_partitions or rules.positional_columns or rules.unnest_expands_structs:
        return statement  # Spark, Snowflake and Trino have lambdas, and no such operator
    for index in statement.indexes_from_last(("->",)):
        start = index - 3 if statement.word(index - 1) == ")" else index - 1
        is_argument = statement.word(start - 1) in ("(", ",") and (start == index - 1 or statement.word(start) == "(")
        if is_argument and (not rules.has_structs or statement.word(index + 1) == STRING):
            statement = statement.splice(start, start, tokenise_sql("+", grammar))
    return statement


def _fill_placeholders(statement: TokenSpan, grammar: Grammar) -> TokenSpan:
    """Replace the placeholders of drivers and statistics views with values, and IDENTIFIER('name') with the name."""
    for index in statement.indexes_from_last(_PLACEHOLDER_STARTS):
        word, after = statement.words[index], statement.words[index + 1 : index + 5]
        end, text = index, ""
        if word == "%":
            if after[:1] == ["("] and after[2:] == [")", "S"]:
                end = index + 5
            elif after[:1] in (["S"], ["D"]) and statement.word(index - 1) in _BEFORE_A_VALUE:
                end = index + 2
            text = "(NULL)" if statement.word(index - 1) in ("IN", "VALUES") else "NULL"
        elif word == "IDENTIFIER":
            if after[:3] == ["(", STRING, ")"] and split_name_parts(text := statement.tokens[index + 2].text, False):
                end = index if grammar.rules.positional_columns else index + 4
        elif word == "EXTRACT":
            if after[:2] == ["(", "$"]:
                end, text = index + 4, "EXTRACT(YEAR"
        elif after[:1] == ["$"] and not grammar.rules.positional_columns:
            end, text = index + 3, f"{word} '1'"
        if end > index:
            statement = statement.splice(index, end, tokenise_sql(text, grammar))
    return statement


def _simplify_tsql(statement: TokenSpan, grammar: Grammar) -> TokenSpan:
    for index in statement.indexes_from_last(_TSQL_SIMPLIFIED):
        if not 0 < index < len(statement) - 1:
            continue
        word, before, after = statement.word(index), statement.word(index - 1), statement.word(index + 1)
        if word == "TOP" and before in _WRITE_KEYWORDS and after == "(":
            end = statement.closing_bracket(index + 1) + 1
            # A change to some rows must not look like a change to all.
            if before in ("DELETE", "UPDATE") and statement.find(("WHERE",), index) is None:
                statement = statement.splice(len(statement), len(statement), tokenise_sql("WHERE 1 > 0", grammar))
            statement = statement.splice(index, end + (statement.word(end) == "PERCENT"))
        elif word in _XML_METHODS and before == "." and after == "(":
            statement = _rewrite_xml_method(statement, index, grammar)
        elif word == "FROM" and "DELETE" in (before, statement.word(0)) and _has_two_froms(statement, index):
            statement = statement.splice(index, index + 1)
        elif after == "(" and (word == "OPTION" or (word == "WITH" and _is_insert_table_hint(statement, index))):
            statement = statement.splice(index, statement.closing_bracket(index + 1) + 1)
        elif word in _ASSIGNING_OPERATORS and after == "=" and statement.is_adjacent(index + 1):
            name = statement.part(index - 1 - (statement.word(index - 2) == "@"), index + 1)
            statement = statement.splice(index + 2, index + 2, name).splice(index, index + 1)
    return statement


def _has_two_froms(statement: TokenSpan, index: int) -> bool:
    return statement.find(("FROM",)) == index and statement.find(("FROM",), index + 1) is not None


def _rewrite_xml_method(statement: TokenSpan, index: int, grammar: Grammar) -> TokenSpan:
    """Rewrite `x.value(...)` as a function of `x`, because sqlglot loses the column that a method is called on."""
    start, end = index - 2, statement.closing_bracket(index + 1)
    arguments = statement.part(index + 2, end)
    # `spellings` has appended the columns and variables that the XQuery uses.
    used = arguments.part(1, arguments.find((",",))) if arguments.word(1) == "+" else arguments.part(0, 0)
    if statement.word(start) == ")":
        return statement.splice(index - 1, end + 1, tokenise_sql("+ ''", grammar).splice(2, 2, used))
    while statement.word(start - 1) == ".":
        start -= 2
    start -= statement.word(start - 1) == "@"
    call = tokenise_sql(f"{'nodes' if statement.words[index] == 'NODES' else 'xml_value'}()", grammar)
    return statement.splice(start, end + 1, call.splice(2, 2, used).splice(2, 2, statement.part(start, index - 1)))


def _is_insert_table_hint(statement: TokenSpan, index: int) -> bool:
    index -= 1
    while statement.word(index - 1) == ".":
        index -= 2
    return statement.word(index - 1) in ("INSERT", "INTO")


def _extract_output_clause(statement: TokenSpan, grammar: Grammar) -> tuple[TokenSpan, exp.Returning | None]:
    """Remove T-SQL's OUTPUT clause, and return it separately if it has an INTO.

    OUTPUT ... INTO is a second write, which sqlglot parses only in part.
    """
    start = statement.find(("OUTPUT",)) if "OUTPUT" in statement.words else None
    if start is None or statement.find(_WRITE_KEYWORDS) is None:
        return statement, None
    end = statement.find(("FROM", "WHERE", "SELECT", "VALUES", "DEFAULT"), start) or len(statement)
    clause, rest = statement.part(start + 1, end), statement.splice(start, end)
    into = clause.find(("INTO",))
    if into is None:
        return rest, None
    insert = clause.part(into).splice(0, 0, tokenise_sql("INSERT", grammar))
    insert = insert.splice(len(insert), len(insert), clause.part(0, into).splice(0, 0, tokenise_sql("SELECT", grammar)))
    tree = grammar.parse(insert.tokens, statement.sql)
    return rest, exp.Returning(expressions=tree.expression.expressions, into=tree.this)
