"""Apply the calls of user-defined functions in a query.

    CREATE FUNCTION fx() ... SELECT rate FROM rates;   SELECT amount * fx() FROM a   ->   a.amount and rates.rate

`evaluate` is passed in because `expressions`, which defines it, imports this module.
"""

from collections.abc import Callable

from sqlglot import exp

from headwater_parsers.member_paths import COMPUTED, MemberPath
from headwater_parsers.sql.dialects import word_set
from headwater_parsers.sql.gaps import PendingGap
from headwater_parsers.sql.query.scopes import QueryScope
from headwater_parsers.sql.relations import (
    IDENTITY,
    NO_LINEAGE,
    TRANSFORMATION,
    Relation,
    RelationColumn,
    UnknownColumns,
    ValueLineage,
    needed_tables_of,
)
from headwater_parsers.sql.session.calls import KEPT_VALUE_GAP, Argument, CallResult, RoutineUse
from headwater_parsers.sql.session.naming import QualifiedName
from headwater_parsers.sql.text.parameters import type_name

_Evaluate = Callable[[exp.Expr, QueryScope], ValueLineage]
# Built-in functions that run the SQL, or read the table, that a string gives them.
_RUN_SQL = word_set("dblink_exec dblink_send_query query_to_xml table_to_xml dbms_xmlgen.getxml dbms_xmlgen.getxmltype")
_READ_FILES = word_set("pg_read_file pg_read_binary_file lo_import load_file bfilename")


def called_name(call: exp.Expr, scope: QueryScope) -> QualifiedName | None:
    """Return the name of a function that sqlglot does not know, with the qualifiers that it keeps around the call."""
    if type(call) is not exp.Anonymous:
        return None
    parent, qualifiers = call.parent, []
    if type(parent) is exp.Dot and call.arg_key == "expression":
        qualifiers = list(parent.this.flatten()) if type(parent.this) is exp.Dot else [parent.this]
        parent = parent.parent
    if isinstance(parent, exp.Table | exp.Column):
        qualifiers = [*(part for key in ("catalog", "db", "table") if (part := parent.args.get(key))), *qualifiers]
    if len(qualifiers) == 1 and type(qualifiers[0]) is exp.Column:
        qualifiers = list(qualifiers[0].parts)
    if not all(type(part) is exp.Identifier for part in qualifiers):
        return None
    parts = [(part.name, bool(part.args.get("quoted"))) for part in qualifiers]
    parts.append((call.name, type(call.this) is exp.Identifier and bool(call.this.args.get("quoted"))))
    if scope.session.rules.dashed_names:
        parts = [(piece, quoted) for text, quoted in parts for piece in text.split(".")]
        parts = parts[1:] if len(parts) > 1 and parts[0][0].lower() == "safe" else parts
    return scope.session.resolver.normalise_name(parts)


def add_call(
    call: exp.Expr,
    subtype: str,
    scope: QueryScope,
    into: ValueLineage,
    formula: exp.Expr | None,
    path: MemberPath,
    evaluate: _Evaluate,
) -> bool:
    """Add what a scalar function returns to a value, and return whether its definition was known.

    A user's function may read tables, so without its definition the value gets a gap.
    """
    session, name = scope.session, called_name(call, scope)
    if name is None:
        return False
    if len(name) > 1 and session.rules.plsql and (variable := scope.variable(name[0])) is not None:
        into.add_inputs(variable, subtype, formula)  # a method of an object
        return False
    callee = session.calls.finder.callee(name, "function")
    if callee is None:
        if name[-1].lower() in _READ_FILES:
            into.add_gap(PendingGap("unsupported_sql", f"a file is read with {name[-1]}"))
        elif name[-1] == "set_config" and any(evaluate(node, scope).inputs for node in call.expressions[1:2]):
            session.calls.unknown_effects.append(KEPT_VALUE_GAP._replace(location=session.location))
        is_method = session.rules.has_method_calls or (len(name) > 1 and scope.source(name[:1]))
        if name[-1].lower() in _RUN_SQL or ".".join(name[-2:]).lower() in _RUN_SQL:
            gap = PendingGap("dynamic_sql", f"the SQL that {name[-1]} runs is not followed")
        elif is_method or not session.calls.is_user_function(name):
            return False
        elif len(name) > 1 and (packaged := _package_variable(name, scope)):  # an element of a package's collection
            into.add_inputs(packaged[0], subtype, formula)
            return False
        else:
            gap = session.calls.unknown(name, "function")
        into.add_gap(gap)
        is_called_for_effect = session.in_block or not any(outer.sources for outer in scope.scopes_outwards())
        if session.rules.functions_can_write and is_called_for_effect and not (session.rules.plsql and scope.sources):
            session.calls.unknown_effects.append(gap._replace(location=session.location))
        return False
    arguments = [_argument(node, scope, evaluate) for node in call.expressions]
    if session.catalog.script.routines and not session.in_block:
        # Statements that differ only in these literals share a fingerprint, so they must not change the lineage.
        arguments = [argument._replace(text=None) for argument in arguments]
    path = MemberPath(downstream=path.downstream) if path.downstream else COMPUTED
    result = callee(arguments)
    if result is None or result.gap:
        into.add_gap(result.gap if result and result.gap else session.calls.unknown(name, "function"))
    if result is None or result.relation is None:
        for argument in arguments:
            into.add_inputs(argument.value, subtype, formula, path=path)
        return True
    value, tables = result.value()
    into.add_inputs(value, subtype, formula, name[-1], path)
    scope.rows.add_deciding_rows(tables)
    if formula is call or (formula is call.parent and type(formula) is exp.Dot):
        into.members = value.members
    return True


def package_reference(name: QualifiedName, scope: QueryScope) -> tuple[ValueLineage, QualifiedName] | None:
    """Resolve a name in Oracle that is a package's variable, or a call of a function without parentheses."""
    session = scope.session
    if name[0].lower() in session.variables or name[-1] in ("NEXTVAL", "CURRVAL"):
        return None
    sources = (source.relation.snapshot for outer in scope.scopes_outwards() for source in outer.sources)
    if len(name) == 1 and (
        name[0].lower() in session.rules.pseudo_columns
        or not (all(s and s.table.system for s in sources) or _is_function_and_no_column(name, scope))
    ):
        return None
    if any(scope.source(name[:length]) for length in range(1, len(name))):
        return None
    if len(name) > 1 and session.calls.is_built_in(name):
        return NO_LINEAGE, ()
    if len(name) > 1 and (packaged := _package_variable(name, scope)):
        return packaged
    if (callee := session.calls.finder.callee(name, "function")) and (result := callee(())):
        value, tables = result.value() if result.relation is not None else (ValueLineage(), NO_LINEAGE)
        scope.rows.add_deciding_rows(tables)
        return value.add_gap(result.gap) if result.gap else value, ()
    may_be_in_package = len(name) > 1 and session.in_block and name[-1].lower() not in session.variables
    return (_unknown(name, None, scope), ()) if may_be_in_package else None


def _is_function_and_no_column(name: QualifiedName, scope: QueryScope) -> bool:
    """A column wins over a function of its name. The function is asked for only once no table can have the column."""
    scopes = list(scope.scopes_outwards())
    relations = [source.relation for outer in scopes for source in outer.sources]
    if any(relation.find(name[0]) for relation in relations) or any(name[0].lower() in one.aliases for one in scopes):
        return False
    unknowns = [unknown for relation in relations for unknown in relation.unknown_columns]
    if not scope.session.calls.finder.callee(name, "function", ask=not unknowns):
        return False
    scope.rows.add_gap(PendingGap(None, needed_tables=needed_tables_of(unknowns)))
    return True


def _package_variable(name: QualifiedName, scope: QueryScope) -> tuple[ValueLineage, QualifiedName] | None:
    if not (found := scope.session.calls.finder.package_variables(name)):
        return None
    variables, rest = found
    scope.rows.add_deciding_rows(variables[rest[0].lower()].rows)
    return variables[rest[0].lower()].value, rest[1:]


def _unknown(name: QualifiedName, use: RoutineUse | None, scope: QueryScope) -> ValueLineage:
    return ValueLineage(gaps=(scope.session.calls.unknown(name, use),))


def table_function(call: exp.Expr, source_name: str, scope: QueryScope, evaluate: _Evaluate) -> Relation | None:
    """Return the rows of a table function whose definition is known, or of a collection in Oracle's TABLE()."""
    session = scope.session
    call = call.expression if type(call) is exp.Dot else call
    if session.rules.plsql and call.name.lower() == "table" and len(call.expressions) == 1:
        return _collection(call.expressions[0], scope, evaluate)
    name = called_name(call, scope)
    if name and session.rules.plsql and name[-1].startswith("ODCI"):  # a built-in type of list
        return _collection(call, scope, evaluate)
    callee = name and session.calls.finder.callee(name, "table function")
    result = callee([_argument(node, scope, evaluate) for node in call.expressions]) if callee else None
    if result is None:
        return None
    if result.relation is None:  # its code is not SQL, so any argument may feed any column
        value = ValueLineage(gaps=[result.gap] if result.gap else [])
        for node in call.expressions:
            value.add_inputs(evaluate(node, scope), TRANSFORMATION)
        gap = PendingGap("unknown_schema", f"the columns that {call.name} gives are unknown")
        return Relation([UnknownColumns(gap, common_value=value)], ValueLineage().add_deciding_rows(value))
    return _rows_of(result, result.relation, source_name, scope)


def _rows_of(result: CallResult, relation: Relation, source_name: str, scope: QueryScope) -> Relation:
    rows = ValueLineage().add_inputs(relation.rows).add_gap(result.gap) if result.gap else relation.rows
    if len(relation.items) == 1 and relation.columns and not relation.columns[0].name:
        return _elements(relation.columns[0].value, rows, source_name, scope)
    return Relation(relation.items, rows)


def _collection(node: exp.Expr, scope: QueryScope, evaluate: _Evaluate) -> Relation:
    while isinstance(node, exp.Cast | exp.Paren):
        node = node.this
    variable = scope.session.variables.get(node.name.lower()) if type(node) is exp.Column and not node.table else None
    if variable:
        return _elements(variable.value, variable.rows, "", scope)
    if type(node) is exp.Column and not (node.table and scope.source((node.table,))):
        name = scope.session.resolver.normalise_name(
            [(part.name, bool(part.args.get("quoted"))) for part in node.parts]
        )
        if packaged := len(name) > 1 and scope.session.calls.finder.package_variables(name):
            variable = packaged[0][packaged[1][0].lower()]
            return _elements(variable.value, variable.rows, "", scope)
        callee = scope.session.calls.finder.callee(name, "table function")  # it needs no parentheses
        if (result := callee(()) if callee else None) and result.relation is not None:
            return _rows_of(result, result.relation, "", scope)
        if name[0].lower() not in scope.session.variables and (node.table or not scope.sources):
            unknown = _unknown(name, "table function", scope)
            return Relation(
                [UnknownColumns(next(iter(unknown.gaps)), common_value=unknown, may_be_empty=True)], unknown
            )
    value = evaluate(node, scope)
    return _elements(value, ValueLineage().add_deciding_rows(value), "", scope)


def _elements(value: ValueLineage, rows: ValueLineage, source_name: str, scope: QueryScope) -> Relation:
    """Return the rows of a set of records or of single values."""
    if not scope.session.rules.plsql:
        return Relation(value.members.items if value.members else [RelationColumn(source_name, value)], rows)
    element = RelationColumn("COLUMN_VALUE", value)
    if value.members and len(value.members.items) > 1:
        return Relation(value.members.items, rows)
    # The elements may be objects, whose attributes are not known.
    gap = PendingGap(
        "unknown_schema" if value.inputs else None, "the attributes of a collection's elements are unknown"
    )
    others = UnknownColumns(gap, common_value=ValueLineage(gaps=(gap, *value.gaps)), may_be_empty=True)
    return Relation([element, *(value.members.items if value.members else [others])], rows)


def _argument(node: exp.Expr, scope: QueryScope, evaluate: _Evaluate) -> Argument:
    session, name = scope.session, ""
    if isinstance(node, exp.Kwarg | exp.PropertyEQ):
        name, node = node.this.name, node.expression
    is_table = type(node) is exp.Anonymous and node.name.lower() == "table" and len(node.expressions) == 1
    if isinstance(table := node.expressions[0] if is_table else node, exp.Table) or is_table:
        if isinstance(table, exp.Column):
            table = exp.Table(this=table.this.copy(), db=table.args.get("table"), catalog=table.args.get("db"))
        return Argument(name=name, table=scope.read_query(table, scope))
    if isinstance(node, exp.Query) and session.rules.dashed_names:  # BigQuery passes a table as a query too
        relation = scope.read_query(node, scope)
        is_value = len(relation.items) == 1 and relation.columns
        value = relation.columns[0].value if is_value else relation.as_struct()
        scope.rows.add_deciding_rows(relation.rows if is_value else NO_LINEAGE)
        return Argument(value, name=name, table=relation)
    if session.rules.tsql_batches and isinstance(node, exp.Parameter):
        variable = session.catalog.temp(("@" + node.name,))
        if variable and variable.writes[1:]:
            return Argument(name=name, table=session.read(variable))
    value = evaluate(node, scope)
    return Argument(value, name=name, text=_text(node, scope), type=_type(node, value, scope))


def _text(node: exp.Expr, scope: QueryScope) -> str | None:
    node = node.this if isinstance(node, exp.Cast) else node
    if node.is_string or isinstance(node, exp.National):
        return node.name
    is_variable = isinstance(node, exp.Parameter | exp.Placeholder | exp.Column) and not node.text("table")
    return scope.session.variable_text(node.name) if is_variable and not scope.sources else None


def _type(node: exp.Expr, value: ValueLineage, scope: QueryScope) -> str:
    """Return the type of an argument, where the SQL shows it."""
    if isinstance(node, exp.Cast):
        return type_name(node.to.sql())
    if isinstance(node, exp.Literal):
        return "text" if node.is_string else "integer" if node.is_int else "numeric"
    if isinstance(node, exp.Boolean):
        return "boolean"
    if not isinstance(node, exp.Column | exp.Parameter | exp.Placeholder):
        return ""
    if (variable := scope.session.variables.get(node.name.lower())) and not node.text("table"):
        return variable.declaration.type
    for (snapshot, name), use in value.inputs.items() if len(value.inputs) == 1 else ():
        for field in snapshot.table.fields or () if use.subtype == IDENTITY else ():
            if field.name == name:
                return type_name(field.type or "")
    return ""
