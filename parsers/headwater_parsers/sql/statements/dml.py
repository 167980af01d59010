"""Pass the syntax tree of a query or a write to the code for its kind."""

from sqlglot import exp

from headwater_parsers.sql.query.queries import read_query, scope_with_ctes
from headwater_parsers.sql.query.scopes import QueryScope
from headwater_parsers.sql.relations import (
    Relation,
)
from headwater_parsers.sql.session.state import SqlSession
from headwater_parsers.sql.statements.inserts import (
    apply_insert,
    apply_multi_table_insert,
)
from headwater_parsers.sql.statements.updates import apply_merge, apply_update_or_delete


def apply_tree(tree: exp.Expr, session: SqlSession) -> Relation:
    """Apply a query or a write to the session, and return the relation that it selects or returns."""
    return _apply_node(tree, empty_scope(session))


def empty_scope(session: SqlSession) -> QueryScope:
    """Return the scope in which a statement starts."""
    return QueryScope(session, _apply_node)


def insert_rows(tree: exp.Expr, relation: Relation, session: SqlSession) -> None:
    """Apply an INSERT whose rows come from somewhere other than its own query."""
    apply_insert(tree, QueryScope(session, _apply_node).inner(), relation)


def _apply_node(node: exp.Expr, outer: QueryScope) -> Relation:
    outer = scope_with_ctes(node, outer)
    if isinstance(node, exp.Query):
        return read_query(node, outer)
    if isinstance(node, exp.Insert):
        return apply_insert(node, outer.inner())
    if isinstance(node, exp.Update | exp.Delete):
        return apply_update_or_delete(node, outer.inner())
    if isinstance(node, exp.Merge):
        return apply_merge(node, outer.inner())
    if isinstance(node, exp.MultitableInserts):
        return apply_multi_table_insert(node, outer)
    return read_query(node, outer)
