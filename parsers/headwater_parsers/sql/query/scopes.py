"""Track the names that are visible in each part of a query, and resolve column references against them."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from msgspec import Struct
from sqlglot import exp

from headwater_parsers.sql.gaps import PendingGap
from headwater_parsers.sql.lexical.clients.unset_variables import MARK, is_whole_variable
from headwater_parsers.sql.relations import (
    NO_LINEAGE,
    Relation,
    RelationColumn,
    RelationItem,
    UnknownColumns,
    ValueLineage,
    merge_values,
    needed_tables_of,
    resolve_unknown_column,
    value_with_gap,
)
from headwater_parsers.sql.session.declarations import NO_DECLARATION
from headwater_parsers.sql.session.naming import QualifiedName
from headwater_parsers.sql.session.state import SqlSession

# How to resolve a name that is an alias in the select list and may also be a column of a source:
#   never   aliases are not visible;
#   first   the alias wins;
#   likely  a known column wins, else the alias, as in GROUP BY;
#   last    any column wins, so the name is ambiguous if a source has unknown columns.
AliasRule = Literal["never", "first", "likely", "last"]


class QuerySource(Struct, eq=False):
    """An item of a FROM clause: a table, CTE, subquery or table function."""

    name: QualifiedName  # the alias, or else as much of the table's name as is known; in lower case
    relation: Relation
    # The lineage of the alias itself, where it stands for a value such as an element of an unnested array.
    element: ValueLineage | None = None
    is_aliased: bool = False

    def matches(self, qualifier: Sequence[str]) -> bool:
        """Return whether a column's qualifier, such as `s.t` in `s.t.x`, refers to this source."""
        if not (qualifier and self.name) or (qualifier[-1] and qualifier[-1].lower() != self.name[-1]):
            return False
        if len(qualifier) == 1 or self.is_aliased:
            return len(qualifier) == 1
        common_length = min(len(qualifier), len(self.name))
        return all(
            not a or a.lower() == b for a, b in zip(qualifier[-common_length:], self.name[-common_length:], strict=True)
        )


class QueryScope:
    """The CTEs, sources and aliases that one query can see, and the lineage of its rows so far.

    `read_query` resolves a nested query or write. It is passed in to avoid an import cycle.
    """

    def __init__(
        self,
        session: SqlSession,
        read_query: "Callable[[exp.Expr, QueryScope], Relation]",
        outer: "QueryScope | None" = None,
    ):
        self.session, self.read_query, self.outer = session, read_query, outer
        self.ctes: dict[str, Relation] = outer.ctes if outer else {}
        self.sources: list[QuerySource] = []
        self.star_items: list[RelationItem] = []  # the columns that `*` expands to
        # Columns that belong to no single source, such as those that USING merges.
        self.shared_columns: dict[str, ValueLineage] = {}
        self.aliases: dict[str, RelationColumn] = {}
        self.alias_rule: AliasRule = "never"
        self.windows: dict[str, exp.Expr] = {}
        self.rows = ValueLineage()
        self.combined_names: frozenset[str] = frozenset()  # a subquery combines these columns with others in one value
        self.in_projection = False  # true while resolving an output column, and false while resolving a condition

    def inner(self) -> "QueryScope":
        """Return an empty scope nested in this one."""
        return QueryScope(self.session, self.read_query, self)

    def add(self, source: QuerySource) -> None:
        """Add an item of FROM, whose columns join `*` and whose rows feed this query's rows."""
        self.sources.append(source)
        self.star_items += source.relation.items
        self.rows.add_inputs(source.relation.rows)

    def source_rows(self) -> ValueLineage:
        """Return the lineage of a value that is made from the rows of FROM and from no field, such as COUNT(*)."""
        return merge_values([source.relation.rows.supplying_tables() for source in self.sources])

    def scopes_outwards(self) -> Iterator["QueryScope"]:
        """Yield this scope and then each enclosing scope."""
        scope: QueryScope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def is_subquery(self) -> bool:
        """Return whether an enclosing query has sources, whose columns this one can see."""
        outer = self.outer
        while outer and not outer.sources:
            outer = outer.outer
        return outer is not None

    def source(self, qualifier: Sequence[str]) -> QuerySource | None:
        """Return the innermost source that a qualifier refers to."""
        scope: QueryScope | None = self
        while scope:
            for source in scope.sources:
                if source.matches(qualifier):
                    return source
            scope = scope.outer
        return None

    def variable(self, name: str) -> ValueLineage | None:
        """Return the lineage of a session variable, if it exists, and add its row dependencies to this scope's."""
        variable = self.session.variables.get(name.lower())
        if variable is None:
            return None
        self.rows.add_deciding_rows(variable.rows)
        return variable.value

    def column(self, parts: QualifiedName, as_row: bool = False) -> tuple[ValueLineage, QualifiedName]:
        """Resolve a dotted name to the lineage of a column, and the remaining parts, which name struct members.

        `as_row` says that a name that matches a table probably means its whole row.
        """
        if MARK in parts[-1]:
            # A variable that stands alone is a value, like a driver's placeholder.
            is_value = len(parts) == 1 and is_whole_variable(parts[0])
            return NO_LINEAGE if is_value else value_with_gap("dynamic_sql", "a variable names a column"), ()
        if len(parts) == 1:
            return self._unqualified_column(parts[0], as_row), ()
        for split in range(min(len(parts) - 1, 4), 0, -1):
            if source := self.source(parts[:split]):
                return self.qualified_column(source, parts[split]), parts[split + 1 :]
        if (record := self.variable(parts[0])) is not None:
            return record, parts[1:]
        is_qualified_variable = ".".join(parts[:-1]).lower() in ("session", "system.session")
        if is_qualified_variable and (variable := self.variable(parts[-1])) is not None:
            return variable, ()
        if parts[-1].lower() in ("nextval", "currval"):
            return NO_LINEAGE, ()
        if self.session.rules.has_structs:
            return self._struct_column(parts), parts[1:]
        if (parameter := self.variable(parts[-1])) is not None:  # the qualifier names a routine or block
            return parameter, ()
        # SQL that was truncated inside FROM often still parses. A qualifier with no table is the only sign.
        return self._missing_table_gap(".".join(parts)), ()

    def _struct_column(self, parts: QualifiedName) -> ValueLineage:
        """Resolve the column in `column.member`. If no source can have that column, it is a missing table's alias."""
        sources = [source for scope in self.scopes_outwards() for source in scope.sources]
        for source in sources:
            self.session.catalog.depend_on_columns(source.relation)
        key = parts[0].lower()
        is_other_name = self._is_pseudo_column(key) or any(
            key in scope.aliases or key in scope.shared_columns for scope in self.scopes_outwards()
        )
        if not is_other_name and not any(
            source.relation.find(key) or source.relation.unknowns_that_may_have(key) for source in sources
        ):
            self._observe_search(key, sources)
            return self._missing_table_gap(".".join(parts))
        unknowns = [unknown for source in sources for unknown in source.relation.unknown_columns]
        return _with_needed_tables(
            self._unqualified_column(parts[0], False), PendingGap(None, needed_tables=needed_tables_of(unknowns))
        )

    def _missing_table_gap(self, name: str) -> ValueLineage:
        if any(scope.sources for scope in self.scopes_outwards()):
            return value_with_gap("unresolved_name", f"{name} names no table of the statement")
        return value_with_gap("truncated_sql", f"{name} has no FROM to come from, so the text may be cut short")

    def qualified_column(self, source: QuerySource, name: str) -> ValueLineage:
        """Return the lineage of a column of one particular source."""
        relation = source.relation
        if source.element is None and self.session.observer:
            self._observe_search(name, (source,))
        if column := relation.find(name):
            return column.value
        if unknowns := relation.unknowns_that_may_have(name):
            return self._unknown_column(unknowns, name, certain=True)
        if source.element is not None:
            return source.element.member(name)
        return self._missing_column(relation, name)

    def _observe_search(self, name: str, sources: Sequence[QuerySource]) -> None:
        if self.session.observer and not self._is_pseudo_column(name):
            self.session.observer.column_sought(name, [source.relation for source in sources])

    def _unknown_column(self, unknowns: list[UnknownColumns], name: str, certain: bool) -> ValueLineage:
        if self._is_pseudo_column(name):
            return NO_LINEAGE
        if certain and len(unknowns) == 1 and unknowns[0].snapshot:
            unknowns[0].snapshot.confirmed_columns.add(name.lower())
        return resolve_unknown_column(unknowns, name)

    def _missing_column(self, relation: Relation, name: str) -> ValueLineage:
        """Resolve a column that is not among the known columns of the only table that it can come from.

        The SQL ran, so it is better evidence than a list of columns that may be out of date.
        """
        if self._is_pseudo_column(name):
            return NO_LINEAGE
        if relation.snapshot and not relation.snapshot.table.created:
            return UnknownColumns(PendingGap(None), relation.snapshot).column(name)
        return value_with_gap("unknown_schema", f"column {name} is not among the known columns of its table")

    def _is_pseudo_column(self, name: str) -> bool:
        name = name.lower()
        return name in self.session.rules.pseudo_columns or name.startswith(("metadata$", "connect_by_", "@"))

    def _unqualified_column(self, name: str, as_row: bool) -> ValueLineage:
        session, key = self.session, name.lower()
        if len(self.sources) == 1 and (column := self._column_of_only_source(name, key)):
            return column.value
        variable = (session.rules.bare_variables or session.calls.frame.bare_parameters) and key in session.variables
        if variable and session.rules.declared_variables_win:
            variable = session.variables[key].declaration is not NO_DECLARATION
        if variable and (session.rules.declared_variables_win or session.variables_hide_columns):
            return self.variable(name) or NO_LINEAGE
        for scope in self.scopes_outwards():
            alias = scope.aliases.get(key) if scope.alias_rule != "never" else None
            if alias and scope.alias_rule == "first":
                return alias.value
            if key in scope.shared_columns:
                return scope.shared_columns[key]
            sources = scope.sources
            outer_sources = [
                source for outer in scope.scopes_outwards() if outer is not scope for source in outer.sources
            ]
            same_name_source = next((source for source in sources if source.name[-1:] == (key,)), None)
            if len(sources) > 1 or outer_sources or alias or variable or same_name_source or scope is not self:
                for source in sources:
                    session.catalog.depend_on_columns(source.relation)
            matches = [column for source in sources if (column := source.relation.find(name))]
            if (
                same_name_source
                and same_name_source.element is not None
                and not (matches and same_name_source.relation.find(name))
            ):
                return same_name_source.element
            if matches:
                self._observe_search(name, sources)
            if len(matches) == 1:
                return matches[0].value
            if matches:
                return alias.value if alias else _disambiguate(matches, name)
            unknowns = [unknown for source in sources for unknown in source.relation.unknowns_that_may_have(name)]
            confirmed = any(unknown.snapshot and key in unknown.snapshot.confirmed_columns for unknown in unknowns)
            if not confirmed:
                lookup_gap = PendingGap(None, needed_tables=needed_tables_of(unknowns))
                if alias and scope.alias_rule == "last" and any(not unknown.may_be_empty for unknown in unknowns):
                    return value_with_gap(
                        "ambiguous_column",
                        f"{name} may be a column or the alias of that name",
                        lookup_gap.needed_tables,
                    )
                if alias:
                    return _with_needed_tables(alias.value, lookup_gap)
                if variable and not any(source.relation.find(name) for source in outer_sources):
                    return _with_needed_tables(self.variable(name) or NO_LINEAGE, lookup_gap)
                if same_name_source and session.rules.alias_is_row_value and (as_row or not unknowns):
                    return _with_needed_tables(same_name_source.relation.as_struct(), lookup_gap)
            if unknowns:
                return self._inner_or_outer_column(unknowns, name, outer_sources, confirmed)
        return self._unresolved_column(name)

    def _column_of_only_source(self, name: str, key: str) -> RelationColumn | None:
        """Return a known column of the one table in sight, unless something else has its name. Most names are such."""
        source, session = self.sources[0], self.session
        is_shared = key in self.aliases or key in self.shared_columns or key in session.variables or key in source.name
        return None if is_shared or session.observer or self.is_subquery() else source.relation.find(name)

    def _inner_or_outer_column(
        self, unknowns: list[UnknownColumns], name: str, outer_sources: list[QuerySource], confirmed: bool
    ) -> ValueLineage:
        """Resolve a column that this scope's sources may have.

        SQL looks in outer scopes only if they do not have it.
        """
        if confirmed or not outer_sources:
            return self._unknown_column(unknowns, name, certain=True)
        outer_column = next((column for source in outer_sources if (column := source.relation.find(name))), None)
        if outer_column and all(unknown.snapshot is None for unknown in unknowns):
            return outer_column.value
        outer_unknowns = [
            unknown
            for source in outer_sources
            for unknown in source.relation.unknowns_that_may_have(name)
            if not unknown.may_be_empty
        ]
        if outer_unknowns and all(unknown.may_be_empty for unknown in unknowns):
            detail = f"column {name} may be a member of an array's elements or come from the outer query"
            return value_with_gap("ambiguous_column", detail, needed_tables_of(outer_unknowns))
        if self.in_projection and (outer_column or (outer_unknowns and name.lower() in self.combined_names)):
            detail = f"column {name} may come from the subquery's table or from the outer query"
            return value_with_gap("ambiguous_column", detail, needed_tables_of([*unknowns, *outer_unknowns]))
        needed_tables = needed_tables_of(
            [*unknowns, *(unknown for source in outer_sources for unknown in source.relation.unknown_columns)]
        )
        return _with_needed_tables(
            self._unknown_column(unknowns, name, certain=False), PendingGap(None, needed_tables=needed_tables)
        )

    def _unresolved_column(self, name: str) -> ValueLineage:
        sources = next((scope.sources for scope in self.scopes_outwards() if scope.sources), [])
        variable = None if sources and self.session.rules.declared_variables_win else self.variable(name)
        if variable is not None or self._is_pseudo_column(name):
            return variable or NO_LINEAGE
        if not sources:  # Inside a block, the name is a variable that was declared elsewhere.
            return NO_LINEAGE if self.session.in_block else self._missing_table_gap(name)
        self._observe_search(name, sources)
        if len(sources) == 1:
            return self._missing_column(sources[0].relation, name)
        return value_with_gap("ambiguous_column", f"column {name} is not among the known columns of any of its tables")


def _with_needed_tables(value: ValueLineage, gap: PendingGap) -> ValueLineage:
    if not gap.needed_tables:
        return value
    result = ValueLineage().add_inputs(value).add_gap(gap)
    result.members = value.members
    return result


def _disambiguate(columns: list[RelationColumn], name: str) -> ValueLineage:
    exact = [column for column in columns if column.name == name]
    has_lineage = any(column.value.inputs or column.value.gaps for column in columns)
    if len(exact) == 1 or not has_lineage or all(column.value is columns[0].value for column in columns):
        return (exact or columns)[0].value
    return value_with_gap("ambiguous_column", f"more than one table of the statement has a column {name}")
