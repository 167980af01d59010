"""DECLARE, SET, OPEN and FETCH: the variables and cursors that carry lineage between statements outside tables."""

from collections.abc import Sequence

from msgspec.structs import replace

from headwater_parsers.sql.dialects import word_set
from headwater_parsers.sql.gaps import PendingGap
from headwater_parsers.sql.relations import (
    FILTER,
    NO_LINEAGE,
    Relation,
    RelationColumn,
    TableField,
    ValueLineage,
    rename_columns,
)
from headwater_parsers.sql.session.declarations import NO_DECLARATION, Declaration, NestedScope, innermost
from headwater_parsers.sql.session.state import SessionVariable, SqlSession
from headwater_parsers.sql.session.texts import NULL_TEXT, UNKNOWN_TEXT
from headwater_parsers.sql.statements.bindings import bound, read_using
from headwater_parsers.sql.statements.columns import parse_column_definitions
from headwater_parsers.sql.statements.dynamic_texts import is_known_but_for_strings, texts_to_run, with_unset_values
from headwater_parsers.sql.statements.evaluation import (
    evaluate,
    find_variable,
    read_arguments,
    read_reference,
    single_value,
    store,
    unknown_rows,
    without_parentheses,
)
from headwater_parsers.sql.statements.strings import evaluate_string
from headwater_parsers.sql.text.parameters import read_parameters, type_family, type_name
from headwater_parsers.sql.text.tokens import STRING, TokenCursor, TokenSpan, tokenise_sql

_STARTS_QUERY = ("SELECT", "WITH", "(")
_PSEUDO_TYPES = word_set("record void trigger refcursor interval time anyelement anyarray regclass name oid")
# T-SQL's built-in types that `type_family` does not know.
_TSQL_SCALARS = word_set(
    """bit uniqueidentifier datetime2 datetimeoffset smalldatetime time money smallmoney binary varbinary xml sysname
    sql_variant cursor geography geometry hierarchyid ntext image rowversion"""
)


def store_row(targets: Sequence[TokenSpan], relation: Relation, session: SqlSession) -> None:
    """Store a row in variables: one variable for each column, or the whole row in one record."""
    for target in targets:
        if "." in target.words:
            _lay_out_record(target.tokens[target.words[0] == ":"].text, session)
    if len(targets) == 1:
        store(targets[0], _as_value_of(targets[0], relation, session), relation.rows, session)
        return
    row = rename_columns(relation, [""] * len(targets), exact=True)
    for target, column in zip(targets, row.columns, strict=True):
        store(target, column.value, relation.rows, session)


def _as_value_of(target: TokenSpan, relation: Relation, session: SqlSession) -> ValueLineage:
    """Return a row as the value of one variable. The members of a declared record take the columns by position."""
    name = read_reference(target, 0, session).name
    variable = session.variables.get(name[0].lower()) if len(name) == 1 else None
    declaration = variable.declaration if variable else NO_DECLARATION
    value = single_value(relation)
    is_one_column = len(relation.items) == 1 and relation.columns
    if is_one_column and (value.members is not None or type_family(declaration.type)):
        return value
    members = members_of(declaration, session)
    if members and (relation.unknown_columns or len(members) == len(relation.items)):
        return rename_columns(relation, members, exact=True).as_struct()
    if is_one_column and relation.columns[0].name:  # the variable may be a record with one member
        value = ValueLineage().add_inputs(value)
        value.members = relation
    return value


def members_of(declaration: Declaration, session: SqlSession) -> tuple[str, ...]:
    """Return the members that a declaration gives a record, or nothing if they are not known."""
    if declaration.members or not declaration.row_of:
        return declaration.members
    if columns := session.calls.finder.type_columns(declaration.row_of):
        return columns
    table = session.catalog.table(declaration.row_of)
    fields, _ = session.catalog.fields_of(table)
    if table.ref and not table.created:
        session.catalog.asked[table.ref] = None
    return () if any(field.gap for field in fields) else tuple(field.name for field in fields)


def assign(targets: Sequence[TokenSpan], expression: TokenSpan, session: SqlSession) -> None:
    """Assign an expression to one or more variables. A single variable also keeps the expression's text, if known."""
    text = evaluate_string(expression, session)
    relation = evaluate(expression, session)
    if len(targets) > 1 and (members := single_value(relation).members):
        relation = Relation(members.items, relation.rows)
    name = read_reference(targets[0], 0, session).name
    store_row(targets, relation, session)
    if len(targets) == len(name) == 1 and text != UNKNOWN_TEXT and targets[0].words[-1] not in (")", "]"):
        session.variables[name[0].lower()] = replace(session.variables[name[0].lower()], text=text)


def _lay_out_record(name: str, session: SqlSession) -> None:
    """Give an empty record its declared members, so that they keep their order however they are assigned."""
    variable = session.variables.get(name.lower())
    if not variable or variable.value.members or variable.value.inputs or variable.value.gaps:
        return
    if members := members_of(variable.declaration, session):
        empty = Relation([RelationColumn(member, NO_LINEAGE) for member in members]).as_struct()
        session.variables[name.lower()] = replace(variable, value=empty)


def declaration_of(type_: TokenSpan, session: SqlSession) -> Declaration:
    """Return what a type says about a variable. A collection is described by the type of its elements."""
    cursor = TokenCursor(type_)
    cursor.match("CONSTANT")
    if cursor.match("RECORD") and (group := cursor.read_parenthesised()):
        members = read_parameters(group, session.rules)
        return Declaration(members=tuple(session.resolver.normalise(member.name, member.quoted) for member in members))
    if cursor.word in ("TABLE", "VARRAY", "VARYING") and (index := type_.find(("OF",))) is not None:
        return replace(declaration_of(type_.part(index + 1), session), type="collection")
    written = type_name(" ".join(cursor.rest().words))
    if type_family(written) or not cursor.word or not session.rules.declare_sections:
        return Declaration(written)
    name, _, end = read_reference(type_, cursor.index, session)
    if (found := find_variable(name, session)) and len(found[1]) == 1:  # a type, a cursor or another variable
        declaration = found[0][found[1][0].lower()].declaration
        return Declaration(declaration.type, declaration.members, declaration.row_of)
    # In Postgres, the name of a table is also the type of its rows.
    is_row = type_.word(end + 1) == "ROWTYPE" or (type_.word(end) != "%" and not session.rules.plsql)
    return Declaration(
        "" if "%" in written else written, row_of=name if is_row and written not in _PSEUDO_TYPES else None
    )


def declare(statement: TokenSpan, session: SqlSession) -> None:
    """Apply one declaration, without its DECLARE or LET.

    T-SQL can hold several definitions in one declaration, and BigQuery can give several names one definition.
    """
    cursor, scope = TokenCursor(statement), innermost(session.variables)
    cursor.match("OR", "REPLACE")
    if statement.word(cursor.index + 2) or not session.rules.declare_sections:
        cursor.match_any(("VARIABLE", "VAR"))
    statement = cursor.rest()
    if statement.word(0) in ("TYPE", "SUBTYPE") and statement.word(2) in ("IS", "AS"):
        session.declare(
            statement.tokens[1].text, SessionVariable(declaration=declaration_of(statement.part(3), session))
        )
    elif statement.words[1:3] == ["ALIAS", "FOR"]:
        session.declare(statement.tokens[0].text, scope.get(statement.words[-1].lower().lstrip("$"), SessionVariable()))
    elif (index := statement.find(("CURSOR",))) is not None and (query := statement.find(("FOR", "IS"), index)):
        _declare_cursor(statement, index, query, session)
    elif statement.word(0) != "PRAGMA":
        for part in statement.split(",") if session.rules.tsql_batches else [statement]:
            _declare_variables(part, session)


def _declare_variables(part: TokenSpan, session: SqlSession) -> None:
    index = part.find(("DEFAULT", ":=", "="))
    end = 1 + (part.word(0) == "@")
    while part.word(end) == ",":
        end += 2
    targets, type_ = part.part(0, end).split(","), part.part(end + (part.word(end) == "AS"), index)
    if session.rules.tsql_batches and targets:
        declare_table_variable(targets[0].tokens[-1].text, type_, session)
    for target in targets:
        variable = SessionVariable(text=NULL_TEXT, branch=session.branch, declaration=declaration_of(type_, session))
        session.declare(target.tokens[-1].text, variable)
        if index is not None:
            assign([target], part.part(index + 1), session)


def declare_table_variable(name: str, type_: TokenSpan, session: SqlSession) -> None:
    """Create a T-SQL table variable, if its type is a table or may be one."""
    cursor = TokenCursor(type_)
    if cursor.match("TABLE") or cursor.word == "(":
        fields = parse_column_definitions(cursor.read_parenthesised(), session)
    elif not (type_ref := session.read_table_name(cursor)) or (
        type_family(type_name(type_ref[0])) or type_ref[0].lower() in _TSQL_SCALARS
    ):
        return
    else:
        unknown = TableField("", gap=PendingGap("unknown_schema", f"the columns of type {type_ref[-1]} are unknown"))
        fields = [TableField(column) for column in session.calls.finder.type_columns(type_ref)] or [unknown]
    session.write(session.create(("@" + name,), fields, "table"), overwrites=True)


def _declare_cursor(statement: TokenSpan, keyword: int, query_start: int, session: SqlSession) -> None:
    name_index = int(statement.word(0) in ("CURSOR", "@"))
    query = statement.part(query_start + 1)
    query = query.part(0, query.find(("FOR",)))
    group = TokenCursor(statement, max(keyword, name_index) + 1).read_parenthesised()
    variable = SessionVariable(branch=session.branch)
    if group or session.rules.plsql:
        variable = replace(
            variable, declaration=Declaration(query=query, parameters=read_parameters(group, session.rules))
        )
    else:
        relation = cursor_rows(query, session)
        variable = replace(variable, value=relation.as_struct(), rows=relation.rows)
    session.declare(statement.tokens[name_index].text, variable)


def cursor_rows(source: TokenSpan, session: SqlSession) -> Relation:
    """Return the rows that a loop or a cursor iterates over, which come from a query or from another cursor."""
    source = without_parentheses(source)
    if source.word(0) == "EXECUTE":
        return _dynamic_rows(source.part(1 + (source.word(1) == "IMMEDIATE")), session)
    if source and source.word(0) not in _STARTS_QUERY:
        name, groups, end = read_reference(source, 0, session)
        found = find_variable(name, session) if end == len(source) else None
        variable = found[0][found[1][0].lower()] if found and len(found[1]) == 1 else None
        if found and variable and variable.declaration.query and (groups or variable.value.members is None):
            return _open(variable.declaration, next(iter(groups.values()), None), NestedScope({}, found[0]), session)
    relation = evaluate(source, session)
    if len(relation.items) == 1 and relation.columns and not relation.columns[0].name:
        members = relation.columns[0].value.members
        return Relation(members.items, relation.rows) if members else relation
    return relation


def _open(
    cursor: Declaration, group: TokenSpan | None, scope: NestedScope[SessionVariable], session: SqlSession
) -> Relation:
    """Run a cursor's query with these arguments."""
    assert cursor.query
    names = [parameter.name.lower() for parameter in cursor.parameters]
    scope.maps[0].update(dict.fromkeys(names, SessionVariable()))
    for name, (argument, _) in zip(names, read_arguments(group, session), strict=False):
        scope.maps[0][argument.name.lower() or name] = SessionVariable(argument.value, argument.rows)
    outer, session.variables = session.variables, scope
    try:
        return evaluate(without_parentheses(cursor.query), session)
    finally:
        session.variables = outer


def _dynamic_rows(expression: TokenSpan, session: SqlSession) -> Relation:
    session.calls.text_uses += 1
    using = expression.find(("USING",))
    text, *others = texts_to_run(expression.part(0, using), session)
    gap = PendingGap("dynamic_sql", "a loop or cursor reads SQL that is built at run time")
    is_known = UNKNOWN_TEXT not in text
    if others or not (is_known or is_known_but_for_strings(text, session)):
        return unknown_rows(gap)
    text, bindings = read_using(with_unset_values(text), None if using is None else expression.part(using + 1), session)
    with bound(bindings, session):
        relation = evaluate(without_parentheses(tokenise_sql(text.rstrip("; \n"), session.grammar)), session)
    return relation if is_known else Relation(relation.items, ValueLineage().add_inputs(relation.rows).add_gap(gap))


def bind_loop_variables(header: TokenSpan, session: SqlSession, condition: ValueLineage | None = None) -> None:
    """Bind the variables of a FOR or FOREACH. For any other header, add what it depends on to `condition`."""
    index = header.find(("IN", "AS")) if header.word(0) in ("FOR", "FOREACH", "FORALL") else None
    if index is None:
        relation = evaluate(header.part(1), session)
        deciding = single_value(relation)
        if condition is not None:
            condition.add_inputs(deciding)
    else:
        source = header.part(index + 1 + (header.word(index + 1) == "ARRAY"))
        counts = header.words[0] == "FORALL" or (source.word(0) not in _STARTS_QUERY[:2] and _is_range(source))
        relation = evaluate(source, session) if counts else cursor_rows(source, session)
        deciding = single_value(relation) if counts else NO_LINEAGE
        targets = header.part(1, index).split(",")
        for target in targets:
            # PL/pgSQL loops over rows with a variable that was declared before the loop, and that outlives it.
            if counts or not session.rules.execute_is_dynamic or target.tokens[0].text.lower() not in session.variables:
                session.declare(target.tokens[0].text, SessionVariable(branch=session.branch))
        if targets and not counts:
            store_row([target.part(0, 1) for target in targets], relation, session)
    if session.calls.frame.wants_result:
        session.calls.frame.conditions.add_inputs(deciding, FILTER).add_deciding_rows(relation.rows)


def _is_range(source: TokenSpan) -> bool:
    """Return whether a loop counts, as in `1..n` or `1 TO n`."""
    words = source.words
    return any(
        words[n] == "TO" or (words[n].endswith(".") and source.word(n + 1).startswith("."))
        for n in source.top_level_indexes()
    )


def open_cursor(statement: TokenSpan, session: SqlSession) -> None:
    """Apply `OPEN cursor`, with its arguments or with FOR and a query."""
    index = statement.find(("FOR",))
    if index is None:
        target = statement.part(1, statement.find(("(",)))
        found = find_variable(read_reference(target, 0, session).name, session)
        if not found or not (declaration := found[0][found[1][0].lower()].declaration).query:
            return
        group = TokenCursor(statement, len(target) + 1).read_parenthesised()
        relation = _open(declaration, group, NestedScope({}, found[0]), session)
    else:
        target, source = statement.part(1, index), statement.part(index + 1)
        is_text = source.word(0) == STRING or (
            session.rules.plsql and without_parentheses(source).word(0) not in _STARTS_QUERY
        )
        source = source.part(0, source.find(("FOR",)))
        relation = _dynamic_rows(source, session) if is_text else cursor_rows(source, session)
    store(target, relation.as_struct(), relation.rows, session)


def fetch(statement: TokenSpan, session: SqlSession) -> None:
    """Apply `FETCH cursor INTO variables`."""
    if (index := statement.find(("INTO",))) is not None:
        start = index - 1
        while statement.word(start - 1) == ".":
            start -= 2
        targets = statement.part(index + 1, statement.find(("LIMIT",), index)).split(",")
        store_row(targets, cursor_rows(statement.part(start, index), session), session)


def get_diagnostics(statement: TokenSpan, session: SqlSession) -> None:
    """Apply `GET DIAGNOSTICS n = ROW_COUNT`, after which the variable has no source."""
    for index in statement.indexes_from_last(("=", ":=")):
        session.assign(statement.tokens[index - 1].text)


def set_variable_or_setting(statement: TokenSpan, session: SqlSession) -> None:
    """Apply a SET that assigns variables. Any other changes nothing."""
    cursor = TokenCursor(statement, 1)
    cursor.match_any(("SESSION", "LOCAL", "VARIABLE", "VAR"))
    index = statement.find(("=", ":="))
    if index is None:
        return
    left, right = statement.part(cursor.index, index), statement.part(index + 1)
    if left.word(len(left) - 1) in ("+", "-", "*", "/"):
        right = statement.part(cursor.index).splice(index - cursor.index, index - cursor.index + 1)
        left = left.part(0, len(left) - 1)
    if right.word(0) == "CURSOR" and (query := right.find(("FOR",))) is not None:
        relation = cursor_rows(right.part(query + 1, right.find(("FOR",), query + 1)), session)
        store(left, relation.as_struct(), relation.rows, session)
    elif (comma := right.find((",",))) is not None and right.find(("=", ":="), comma) is not None:
        assign([left], right.part(0, comma), session)  # MySQL's `SET a = 1, b = 2`
        set_variable_or_setting(right.part(comma), session)
    elif targets := (TokenCursor(left).read_parenthesised() or left).split(","):
        values = (TokenCursor(right).read_parenthesised() or right).split(",")
        if 1 < len(targets) == len(values) and "SELECT" not in right.words:  # SET (a, b) = ('x', 'y')
            for target, value in zip(targets, values, strict=True):
                assign([target], value, session)
        else:
            assign(targets, right, session)
