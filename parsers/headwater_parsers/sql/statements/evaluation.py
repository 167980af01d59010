"""Find the lineage of the expressions and arguments in procedural code, and assign it to variables.

Most such expressions name no table, and many use syntax that sqlglot lacks. They are read from their tokens:

    total := line.amount * fx(line.currency)   ->   the member `amount` of `line`, and whatever `fx` returns
"""

from collections.abc import MutableMapping
from typing import NamedTuple

from sqlglot.tokenizer_core import TokenType

from headwater_parsers.sql.gaps import PendingGap, SqlAnalysisError
from headwater_parsers.sql.relations import (
    AGGREGATION,
    CONDITIONAL,
    NO_LINEAGE,
    TRANSFORMATION,
    Relation,
    RelationColumn,
    RelationItem,
    UnknownColumns,
    ValueLineage,
)
from headwater_parsers.sql.session.calls import STATUS, Argument
from headwater_parsers.sql.session.declarations import either
from headwater_parsers.sql.session.naming import QualifiedName
from headwater_parsers.sql.session.state import SessionVariable, SqlSession
from headwater_parsers.sql.session.texts import UNKNOWN_TEXT, without_choices
from headwater_parsers.sql.statements.dml import apply_tree
from headwater_parsers.sql.statements.plsql import COLLECTION_METHODS, plain_sql
from headwater_parsers.sql.statements.strings import evaluate_string
from headwater_parsers.sql.statements.visible_tables import read_tables
from headwater_parsers.sql.text.parameters import type_family, type_name
from headwater_parsers.sql.text.repairs import parse, parse_expression
from headwater_parsers.sql.text.tokens import QUOTED, STRING, TokenSpan

_PREFIXES = ("@", ":", "$")
_QUERY_STARTS = ("SELECT", "WITH")


class Reference(NamedTuple):
    """A dotted name in procedural code, such as `lines(i).amount` or `pkg.fx(1)`."""

    name: QualifiedName
    groups: dict[int, TokenSpan]  # the contents of each pair of brackets, by the number of names before it
    end: int


def read_reference(tokens: TokenSpan, start: int, session: SqlSession) -> Reference:
    """Read the reference at an index, after any prefix such as `@`."""
    index = start + (tokens.word(start) in _PREFIXES)
    name: list[str] = []
    groups: dict[int, TokenSpan] = {}
    while index < len(tokens):
        name.append(session.resolver.normalise(tokens.tokens[index].text.lstrip("$"), tokens.words[index] == QUOTED))
        index += 1
        while tokens.word(index) in ("(", "["):
            close = tokens.closing_bracket(index)
            groups.setdefault(len(name), tokens.part(index + 1, close))
            index = close + 1
        if tokens.word(index) != "." or not _is_name(tokens.word(index + 1)):
            break
        index += 1
    return Reference(tuple(name), groups, index)


def find_variable(
    name: QualifiedName, session: SqlSession
) -> tuple[MutableMapping[str, SessionVariable], QualifiedName] | None:
    """Return the scope that has the variable at the start of a name, and the name from that variable on."""
    if name and name[0].lower() in session.variables:
        return session.variables, name
    return session.calls.finder.package_variables(name) if len(name) > 1 else None


def without_parentheses(tokens: TokenSpan) -> TokenSpan:
    """Remove the parentheses around a whole expression or query."""
    while tokens.word(0) == "(" and tokens.closing_bracket(0) == len(tokens) - 1:
        tokens = tokens.part(1, len(tokens) - 1)
    return tokens


def unknown_rows(gap: PendingGap) -> Relation:
    """Return the result of a query about which nothing is known, for the reason that the gap gives."""
    gap_value = ValueLineage(gaps=(gap,))
    return Relation([UnknownColumns(gap, common_value=gap_value)], gap_value)


def failed_rows(query: TokenSpan, gap: PendingGap, session: SqlSession) -> Relation:
    """Return the result of a query that cannot be analysed, which still comes from the tables that its tokens show."""
    unknown = unknown_rows(gap._replace(location=session.location))
    rows = ValueLineage().add_inputs(unknown.rows)
    for table in read_tables(query, session) if gap.cause != "dynamic_sql" else ():
        rows.add_inputs(session.read(table).rows)
    return Relation(unknown.items, rows)


def run_query(query: TokenSpan, session: SqlSession) -> Relation:
    """Apply a query or a write that may use variables, and return its rows."""
    return apply_tree(parse(plain_sql(query, session), session.grammar), session)


def evaluate(expression: TokenSpan, session: SqlSession, *, with_formula: bool = False) -> Relation:
    """Return the lineage of a query, or of an expression as one column with no name.

    If it cannot be parsed, the result carries the gap, which is reported only if the result reaches a table.
    `with_formula` has the expression parsed if it can be, which costs more.
    """
    words = expression.words
    is_query = expression.word(0) in _QUERY_STARTS or (
        "RETURNING" in words and expression.word(0) in ("INSERT", "UPDATE", "DELETE", "MERGE")
    )
    reads_tables = is_query or "SELECT" in words or _has_from_clause(expression)
    if reads_tables or (with_formula and len(words) > 1) or ("CASE" in words and not session.rules.plsql):
        try:
            if is_query:
                return run_query(expression, session)
            relation = apply_tree(parse_expression(plain_sql(expression, session), session.grammar), session)
            is_value = len(relation.items) == 1 and relation.columns
            return Relation([RelationColumn("", relation.columns[0].value)], relation.rows) if is_value else relation
        except SqlAnalysisError as error:
            if reads_tables:
                if not {"INSERT", "UPDATE", "DELETE", "MERGE"}.isdisjoint(words[: expression.find(("FOR",))]):
                    session.unattached_gaps.append(error.gap._replace(location=session.location))
                return failed_rows(expression, error.gap, session)
    rows = ValueLineage()
    return Relation([RelationColumn("", _scan(without_parentheses(expression), session, rows))], rows)


def _has_from_clause(expression: TokenSpan) -> bool:
    index = expression.find(("FROM",)) if "FROM" in expression.words else None
    return index is not None and expression.word(index - 1) != "DISTINCT"


def single_value(relation: Relation) -> ValueLineage:
    """Return the value of a row that has one column, or else the whole row as a record."""
    return relation.columns[0].value if len(relation.items) == 1 and relation.columns else relation.as_struct()


def read_arguments(group: TokenSpan | None, session: SqlSession) -> list[tuple[Argument, TokenSpan]]:
    """Evaluate the arguments of a call. Each comes with its tokens, which an OUT parameter assigns to."""
    arguments = []
    for part in group.split(",") if group else ():
        name = ""
        if part.word(1) in ("=>", ":="):
            name, part = part.tokens[0].text, part.part(2)
        elif part.word(0) == "@" and part.word(2) == "=":
            name, part = part.tokens[1].text, part.part(3)
        if len(part) > 1 and part.words[-1] in ("OUT", "OUTPUT") and session.rules.tsql_batches:
            part = part.part(0, len(part) - 1)
        arguments.append((evaluate_argument(part, session)._replace(name=name), part))
    return arguments


def evaluate_argument(tokens: TokenSpan, session: SqlSession) -> Argument:
    """Return the lineage, the text and the type of a value that is passed on."""
    is_name = 0 < len(tokens) <= 1 + (tokens.word(0) in _PREFIXES) and tokens.words[-1] != STRING
    variable = session.variables.get(tokens.tokens[-1].text.lower()) if is_name else None
    table = None
    if session.rules.tsql_batches and is_name:
        if tokens.word(0) != "@" and tokens.words[0] not in ("NULL", "DEFAULT"):  # T-SQL needs no quotes around a word
            return Argument(text=tokens.tokens[0].text)
        table = session.catalog.temp(("@" + tokens.tokens[-1].text,))
    relation, text = evaluate(tokens, session), evaluate_string(tokens, session)
    return Argument(
        single_value(relation),
        relation.rows,
        text=None if (text := without_choices(text)) == UNKNOWN_TEXT else text,
        type=variable.declaration.type if variable else _type_of(tokens),
        table=session.read(table) if table else None,
    )


def _type_of(tokens: TokenSpan) -> str:
    words = tokens.words
    if words[-2:-1] == ["::"]:
        return type_name(words[-1])
    if words[:1] in (["DATE"], ["TIMESTAMP"], ["SYSDATE"], ["TO_DATE"]):
        return "date"
    if words == [STRING] or tokens.word(0) == "TO_CHAR" or tokens.find(("||",)) is not None:
        return "text"
    if len(words) == 1 and words[0][0].isdigit():
        return "integer" if words[0].isdigit() else "numeric"
    return "boolean" if words in (["TRUE"], ["FALSE"]) else ""


def _is_name(word: str) -> bool:
    return word == QUOTED or word[:1].isalpha() or word[:1] == "_"


def _scan(expression: TokenSpan, session: SqlSession, rows: ValueLineage) -> ValueLineage:
    """Return the lineage of the variables and calls in an expression, and add the tables behind them to `rows`."""
    value, words, index = ValueLineage(), expression.words, 0
    in_condition: list[bool] = []  # for each open CASE
    while index < len(words):
        word, start = words[index], index
        index += 1
        if word == "CASE":
            in_condition.append(True)
        elif in_condition and word in ("WHEN", "THEN", "ELSE", "END"):
            in_condition[-1:] = [] if word == "END" else [word == "WHEN"]
        elif word == "(" and _is_record_in_parentheses(expression, start):
            close = expression.closing_bracket(start)
            record = _scan(expression.part(index, close), session, rows)  # Postgres's `(f(x)).member`
            members, _, index = read_reference(expression, close + 2, session)
            for member in members:
                record = record.member(member)
            if start == 0 and index == len(words):
                return record
            value.add_inputs(record, CONDITIONAL if any(in_condition) else TRANSFORMATION)
        elif (_is_name(word) or word[0] == "$" or word in _PREFIXES) and expression.word(index) != "=>":
            reference = read_reference(expression, start, session)
            found = _reference_lineage(reference, expression, start, session, rows) if reference.name else None
            if found is None:
                # Any brackets hold the arguments of a built-in function, which are read like the rest.
                index = start + (word in _PREFIXES) + 2 * min(reference.groups, default=len(reference.name)) - 1
                index = max(index, start + 1)
            elif start == 0 and reference.end == len(words):
                return found
            else:
                value.add_inputs(found, CONDITIONAL if any(in_condition) else TRANSFORMATION)
                index = reference.end
    return value


def _is_record_in_parentheses(expression: TokenSpan, index: int) -> bool:
    """Return whether a member is taken from the brackets at an index, and they are not the arguments of a call."""
    is_call = expression.tokens[index - 1].token_type is TokenType.VAR and index > 0
    close = len(expression) if is_call or "." not in expression.words else expression.closing_bracket(index)
    return expression.word(close + 1) == "." and _is_name(expression.word(close + 2))


def _reference_lineage(
    reference: Reference, expression: TokenSpan, start: int, session: SqlSession, rows: ValueLineage
) -> ValueLineage | None:
    """Return the lineage of a variable or of a call, or None if the reference is to something that is built in."""
    name, groups, _ = reference
    rules, calls = session.rules, session.calls
    if expression.word(start - 1) in ("%", "::") and (rules.plsql or expression.word(start - 1) == "::"):
        return NO_LINEAGE
    called = name[: min(groups, default=len(name))]
    is_call = bool(groups) and expression.word(start + 2 * len(called) - 1) == "("
    if (rules.plsql or not is_call) and (found := find_variable(name, session)):
        variable = found[0][found[1][0].lower()]
        if not (is_call and len(called) == 1 and type_family(variable.declaration.type)):
            rows.add_inputs(variable.rows)
            is_attribute = rules.plsql and expression.word(reference.end) == "%"
            return NO_LINEAGE if is_attribute else _member_lineage(variable, found[1][1:], reference, session, rows)
    if not is_call and not (rules.plsql and expression.words[start] not in _PREFIXES):
        return None
    is_user_name = expression.tokens[start].token_type in (TokenType.VAR, TokenType.IDENTIFIER)
    may_be_unknown = is_user_name and (is_call or len(expression) == 1)
    callee = calls.finder.callee(called, "function", ask=len(called) > 1 or may_be_unknown)
    is_unknown_call = is_call and is_user_name and not session.grammar.knows_function(called[0])
    may_be_users = (is_unknown_call or len(called) > 1) and calls.is_user_function(called)
    if callee is None and (not may_be_users or name[-1].lower() in ("nextval", "currval")):
        return None
    passed = read_arguments(groups.get(len(called)), session)
    result = callee([argument for argument, _ in passed]) if callee else None
    if result and result.relation is not None:
        value, tables = result.value()
        rows.add_deciding_rows(tables)
    else:
        value = ValueLineage()
        for argument, _ in passed:
            value.add_inputs(argument.value, TRANSFORMATION)
            rows.add_inputs(argument.rows)
    if result is None or result.gap:
        value.add_gap(result.gap if result and result.gap else calls.unknown(called, "function" if is_call else None))
    if result is None and is_call and rules.functions_can_write:
        calls.unknown_effects.append(calls.unknown(called, "function")._replace(location=session.location))
    for position, output in result.outputs.items() if result else ():
        if position != STATUS:
            store(passed[position][1], output.value, output.rows, session)
    for member in name[len(called) :]:
        value = value.member(member)
    return value


def _member_lineage(
    variable: SessionVariable, members: QualifiedName, reference: Reference, session: SqlSession, rows: ValueLineage
) -> ValueLineage:
    value = variable.value
    for member in members:
        if session.rules.plsql and member in COLLECTION_METHODS and not (value.members and value.members.find(member)):
            counted = variable.rows.supplying_tables() if member == "COUNT" else NO_LINEAGE
            return ValueLineage().add_inputs(counted, AGGREGATION)
        value = value.member(member)
    keys = [key for group in reference.groups.values() if (key := _scan(group, session, rows)).inputs or key.gaps]
    if not keys:
        return value
    chosen = ValueLineage().add_inputs(value)
    chosen.members = value.members
    for key in keys:
        chosen.add_inputs(key, CONDITIONAL)
    return chosen


def store(target: TokenSpan, value: ValueLineage, rows: ValueLineage, session: SqlSession) -> None:
    """Assign to a variable, to a member of a record, or to an element of a collection."""
    name, groups, _ = read_reference(target, 0, session)
    if not name:
        return
    scope, name = find_variable(name, session) or (session.variables, name)
    if len(name) == 1 and not groups:
        session.assign(name[0], value, rows, scope)
        return
    if name[0].lower() not in scope and session.rules.plsql and target.word(0) != ":":
        return  # a variable of an unknown package, every use of which has a gap
    old = scope.get(name[0].lower(), SessionVariable())
    updated = _with_member(old.value, name[1:], value, keeps_old=bool(groups))
    session.assign(name[0], updated, ValueLineage().add_inputs(old.rows).add_inputs(rows), scope)


def _with_member(record: ValueLineage, path: QualifiedName, value: ValueLineage, *, keeps_old: bool) -> ValueLineage:
    """Return a record in which one member is set. An element of a collection adds to the other elements."""
    if not path:
        return either(record, value) if keeps_old else value
    # Until a member is set, it has the lineage of the record as a whole.
    unset = UnknownColumns(PendingGap(None), common_value=record, are_members=True)
    items: list[RelationItem] = list(record.members.items) if record.members else [unset]
    old = record.members.find(path[0]) if record.members else None
    member = _with_member(old.value if old else NO_LINEAGE, path[1:], value, keeps_old=keeps_old)
    position = items.index(old) if old else len(items)
    items[position : position + 1] = [RelationColumn(old.name if old else path[0], member)]
    updated = ValueLineage().add_inputs(record).add_inputs(value, TRANSFORMATION)
    updated.members = Relation(items)
    return updated
