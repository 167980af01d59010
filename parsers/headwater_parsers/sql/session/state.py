"""The state of a session, and the operations that statement handlers use to read and change its tables."""

from collections.abc import Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from headwater_parsers.sql.dialects import DIALECTS
from headwater_parsers.sql.formulas import UsedConstants
from headwater_parsers.sql.gaps import PendingGap, SqlAnalysisError
from headwater_parsers.sql.observer import ReplayObserver
from headwater_parsers.sql.relations import (
    CONDITIONAL,
    NO_LINEAGE,
    Relation,
    RelationColumn,
    RelationItem,
    SessionTable,
    TableField,
    TableSnapshot,
    TableWrite,
    ValueLineage,
)
from headwater_parsers.sql.script import Script
from headwater_parsers.sql.session.calls import RoutineCalls
from headwater_parsers.sql.session.catalog import SessionCatalog
from headwater_parsers.sql.session.declarations import NO_DECLARATION, Declaration, either, has_lineage, innermost
from headwater_parsers.sql.session.naming import NameResolver, QualifiedName
from headwater_parsers.sql.session.texts import UNKNOWN_TEXT, TextChoices
from headwater_parsers.sql.text.grammar import Grammar
from headwater_parsers.sql.text.tokens import TokenCursor, split_name_parts

DYNAMIC_NAME_GAP = PendingGap("dynamic_sql", "a table's name is only known at run time")


class SessionVariable(Struct, frozen=True):
    """A variable or cursor of procedural SQL."""

    value: ValueLineage = NO_LINEAGE
    rows: ValueLineage = NO_LINEAGE  # the tables and filters that chose the value
    text: str = UNKNOWN_TEXT  # the variable's content, as far as the script spells it out
    branch: tuple[int, ...] = ()  # the branch in which the variable was assigned
    declaration: Declaration = NO_DECLARATION

    def either(self, other: "SessionVariable") -> "SessionVariable":
        """Return the variable as it is if it may have kept this value or been given the other."""
        text = self.text if self.text == other.text else UNKNOWN_TEXT
        return replace(self, value=either(self.value, other.value), rows=either(self.rows, other.rows), text=text)


Variables = MutableMapping[str, SessionVariable]


class SqlSession:
    """Everything that the statements replayed so far have done: tables, variables, reads, writes and gaps."""

    def __init__(self, script: Script, grammar: Grammar) -> None:
        self.grammar, self.rules = grammar, grammar.rules
        self.resolver = NameResolver(script, grammar.rules)
        self.catalog = SessionCatalog(script, self.resolver)
        self.calls = RoutineCalls(self.catalog)
        self.variables: Variables = {}
        self.constants, self.text_choices = UsedConstants(), TextChoices()
        self.write_log: list[tuple[SessionTable, TableWrite]] = []  # every write, in order
        self.reads: list[SessionTable] = []
        self.from_clauses = 0  # how many FROM clauses of queries have been resolved
        self.unattached_gaps: list[PendingGap] = []  # gaps that belong to no table
        self.location = ""  # where the current statement is, such as "statement 2, line 7"
        self.branch: tuple[int, ...] = ()  # the numbers of the branches and loops around the current statement
        self.in_block = False  # true in procedural code, where SELECT INTO sets variables
        self.in_routine = False  # true in a routine's body, whether it is being defined or called
        self.variables_hide_columns = False  # true in a PL/pgSQL body with `#variable_conflict use_variable`
        self.is_lone_statement = False  # true if the current statement is the whole of its step
        self.observer: ReplayObserver | None = None
        self._snapshots: list[TableSnapshot] = []
        # For each open branch, the variables that it has assigned, as they are if it does not run to its end.
        self._overwritten: list[dict[tuple[int, str], tuple[Variables, SessionVariable]]] = []
        # For each open block, the variables that it has declared, with those that they hide.
        self._declared: list[dict[tuple[int, str], tuple[Variables, SessionVariable | None]]] = []
        self._spare_grammars: list[Grammar] = []

    def next_statement(self, location: str) -> None:
        """Start a statement at this location, and forget which columns the previous statement confirmed."""
        self.location = location
        for snapshot in self._snapshots:
            snapshot.confirmed_columns.clear()
        self._snapshots.clear()

    def variable_text(self, variable: str) -> str:
        """Return a variable's content, or `UNKNOWN_TEXT` if it is unset or was set in another branch."""
        entry = self.variables.get(variable.lower())
        return entry.text if entry and self.branch[: len(entry.branch)] == entry.branch else UNKNOWN_TEXT

    def assign(
        self,
        name: str,
        value: ValueLineage = NO_LINEAGE,
        rows: ValueLineage = NO_LINEAGE,
        scope: Variables | None = None,
    ) -> None:
        """Set a variable. `scope` holds it, if it belongs to another package."""
        scope, name = self.variables if scope is None else scope, name.lower()
        old = scope.get(name)
        if old and self._overwritten:
            self._overwritten[-1].setdefault((id(scope), name), (scope, old))
        scope[name] = SessionVariable(
            value, rows, UNKNOWN_TEXT, self.branch, old.declaration if old else NO_DECLARATION
        )

    def declare(self, name: str, variable: SessionVariable) -> None:
        """Add a variable, which lasts until the innermost block ends."""
        scope, name = innermost(self.variables), name.lower()
        if self._declared:
            self._declared[-1].setdefault((id(scope), name), (scope, scope.get(name)))
        scope[name] = variable

    @contextmanager
    def block_scope(self) -> Iterator[None]:
        """Enter a block. After it, its variables are gone and those that they hid are back."""
        self._declared.append({})
        try:
            yield
        finally:
            for key, (scope, hidden) in self._declared.pop().items():
                if self.rules.tsql_batches:  # T-SQL's variables last for the whole batch.
                    break
                if hidden:
                    scope[key[1]] = hidden
                else:
                    scope.pop(key[1], None)
                    for overwritten in self._overwritten:
                        overwritten.pop(key, None)
                        # In a routine of a package, an assignment goes through the chain of scopes.
                        overwritten.pop((id(self.variables), key[1]), None)

    @contextmanager
    def in_branch(self, number: int, condition: ValueLineage | None = None) -> Iterator[None]:
        """Enter code that may not run. After it, each variable that it assigned also has its earlier lineage.

        Code that runs at most once has a `condition`, which the caller may still add to. It chooses the values.
        """
        outer, self.branch = self.branch, (*self.branch, number)
        self._overwritten.append({})
        try:
            yield
        finally:
            self.branch = outer
            for key, (scope, old) in self._overwritten.pop().items():
                new = scope[key[1]]
                merged = old.either(new)
                if condition is not None:
                    merged = replace(merged, text=self.text_choices.either(old.text, new.text))
                    if has_lineage(condition) and not merged.value.members:
                        value = ValueLineage().add_inputs(merged.value).add_inputs(condition, CONDITIONAL)
                        merged = replace(merged, value=value)
                scope[key[1]] = merged
                if self._overwritten:
                    self._overwritten[-1].setdefault(key, (scope, old))

    def may_leave_branches(self) -> None:
        """Note an EXIT or the like, after which the variables may keep the values that they have now."""
        # A variable's entry in an inner branch is passed outwards when that branch ends, unless there is one already.
        for overwritten in self._overwritten:
            for key, (scope, old) in overwritten.items():
                if has_lineage((current := scope[key[1]]).value, current.rows) or current.text != old.text:
                    overwritten[key] = scope, old.either(current)

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Set the current statement aside while a routine's body is replayed, perhaps from the middle of a query."""
        saved = self.variables, self.branch, self.in_block, self.in_routine, self.grammar, self._snapshots
        overwritten, declared, dialect = self._overwritten, self._declared, self.catalog.script.dialect
        self._declared = []
        self.branch, self.in_routine, self._snapshots, self._overwritten = (), True, [], []
        grammar = (
            self._spare_grammars.pop() if self._spare_grammars else Grammar(dialect if dialect in DIALECTS else None)
        )
        self.grammar = grammar
        try:
            yield
        finally:
            self.next_statement(self.location)
            self._spare_grammars.append(grammar)
            self.variables, self.branch, self.in_block, self.in_routine, self.grammar, self._snapshots = saved
            self._overwritten, self._declared = overwritten, declared

    def parse_name(self, text: str) -> QualifiedName | None:
        """Parse and normalise a dotted name that is held in a string. Return None if the string is not a name."""
        parts = split_name_parts(text, self.rules.dashed_names)
        return self.resolver.normalise_name(parts) if parts else None

    def read_table_name(self, cursor: TokenCursor) -> QualifiedName | None:
        """Read the table name at a cursor. Return None if the name is only known at run time."""
        if cursor.word == "IDENTIFIER" and cursor.statement.word(cursor.index + 1) == "(":
            cursor.index += 1
            inner = cursor.read_parenthesised()
            if not inner or len(inner) > 2:
                return None
            text = inner.tokens[-1].text
            return self.parse_name(text if inner.words == ["'"] else self.variable_text(text.lstrip("$")))
        parts = cursor.read_name(self.rules.dashed_names)
        return self.resolver.normalise_name(parts) if parts else None

    def table(self, name: QualifiedName | None) -> SessionTable:
        """Return the table that a name refers to. None stands for a name that is only known at run time."""
        return self.catalog.table(name) if name else self.catalog.unknown(DYNAMIC_NAME_GAP)

    def read(self, table: SessionTable) -> Relation:
        """Record that the statement reads a table, and return the table's relation."""
        self.reads.append(table)
        return self.relation_of(table)

    def relation_of(self, table: SessionTable) -> Relation:
        """Return a table's relation without recording a read, as for the target of a write."""
        if table.temp and table.type == "view" and table.writes:
            self._refresh_view(table)
        snapshot = self.catalog.snapshot(table)
        self._snapshots.append(snapshot)
        return snapshot.relation

    def _refresh_view(self, view: SessionTable) -> None:
        """Point a temp view at the current content of its tables, which may have changed since it was defined."""
        definition = view.writes[-1]
        current: dict[TableSnapshot, TableSnapshot] = {}
        for old, _ in definition.rows.inputs:
            table = self.catalog.table_at_key(old.table.key) or old.table
            if old.table.created and table is not view and (new := self.relation_of(table).snapshot) and new is not old:
                current[old] = new
        if not current:
            return

        def with_current_snapshots(value: ValueLineage) -> ValueLineage:
            return ValueLineage(
                {(current.get(old, old), name): transformation for (old, name), transformation in value.inputs.items()},
                value.gaps,
            )

        items: list[RelationItem] = [
            replace(item, value=with_current_snapshots(item.value))
            if isinstance(item, RelationColumn)
            else replace(
                item,
                snapshot=item.snapshot and current.get(item.snapshot, item.snapshot),
                common_value=with_current_snapshots(item.common_value),
            )
            for item in definition.items
        ]
        self.write(view, items, with_current_snapshots(definition.rows), definition.mapping_gaps, overwrites=True)

    def write(
        self,
        table: SessionTable,
        items: Sequence[RelationItem] = (),
        rows: ValueLineage = NO_LINEAGE,
        mapping_gaps: ValueLineage = NO_LINEAGE,
        overwrites: bool = False,
    ) -> None:
        """Record a write to a table. An overwrite inside a branch counts as an append, because it may not have run."""
        if table.doubt:
            rows = ValueLineage().add_inputs(rows).add_gap(table.doubt)
        write = TableWrite(items, rows, mapping_gaps, overwrites and not self.branch, self.location)
        if self.observer:
            self.observer.table_written(table, write)
        table.writes.append(write)
        table.snapshot, table.used = None, True
        self.write_log.append((table, write))

    def write_rows(
        self,
        table: SessionTable,
        items: Sequence[RelationItem] = (),
        rows: ValueLineage = NO_LINEAGE,
        mapping_gaps: ValueLineage = NO_LINEAGE,
        overwrites: bool = False,
        through: tuple[SessionTable, ...] = (),
    ) -> None:
        """Record an INSERT, UPDATE, DELETE, MERGE or load. A view holds no rows, so it passes the write to its table.

        `through` has the views that have passed the write on so far.
        """
        view = self.catalog.tables_behind(table)
        if view is None:
            self.write(table, items, rows, mapping_gaps, overwrites)
            return
        by_table = None if table in through else view.split(items)
        if by_table is None:
            gap = PendingGap(
                "unsupported_sql", f"the table that a write to view {table.display_name} changes is unknown"
            )
            if table.temp:
                raise SqlAnalysisError(gap.cause or "", gap.detail)
            self.write(table, items, ValueLineage().add_inputs(rows).add_gap(gap), mapping_gaps)
            return
        if not table.temp:
            self.write(table)  # A run may report the view as its output, which then needs no other source.
        in_tables = partial(view.without_view, view=table, snapshot_of=self.catalog.snapshot)
        for target, written in by_table.items():
            moved = [
                replace(item, value=in_tables(item.value)) if isinstance(item, RelationColumn) else item
                for item in written
            ]
            self.write_rows(target, moved, in_tables(rows), mapping_gaps, through=(*through, table))

    def create(
        self, name: QualifiedName | None, fields: list[TableField], type: str | None, temp: bool = False
    ) -> SessionTable:
        """Create an empty table with these fields, replacing any table of the same name."""
        catalog = self.catalog
        if name is None:
            table = catalog.unknown(DYNAMIC_NAME_GAP)
        elif temp or catalog.is_temp_name(name):
            table = SessionTable(".".join(name), catalog.temp_table_ref(name), key=catalog.temp_key(name), temp=True)
        else:
            table = catalog.table(name, creating=True)
        return self.recreate(table, fields, type)

    def recreate(self, original: SessionTable, fields: list[TableField], type: str | None) -> SessionTable:
        """Create a new table under the name of `original`, replacing the table that has that name."""
        old = self.catalog.table_at_key(original.key)
        if self.branch and old and old.created and not old.removed and old.fields is not None:
            # Either CREATE may be the one that ran, so the table keeps the fields and the writes of both.
            existing_names = {table_field.name.lower() for table_field in old.fields}
            old.fields = old.fields + [
                table_field for table_field in fields if table_field.name.lower() not in existing_names
            ]
            old.snapshot = None
            return old
        table = SessionTable(
            original.display_name,
            original.ref,
            original.gap,
            type="file" if original.type == "file" else type,
            created=True,
            temp=original.temp,
            fields=fields,
        )
        self.catalog.add(table, original.key)
        if self.observer:
            self.observer.table_created(table)
        return table

    def drop(self, table: SessionTable) -> None:
        """Drop a table. Inside a branch, only a table that the script created is dropped, and its name stays in use."""
        if self.observer:
            self.observer.table_dropped(table)
        if self.branch and not table.created:
            return
        table.removed, table.removed_conditionally = True, self.in_routine
        if not self.branch:
            self.catalog.unregister(table)

    def rename(self, table: SessionTable, name: QualifiedName | None) -> None:
        """Give a table a new name. None stands for a name that is only known at run time."""
        if name is None:
            self.unattached_gaps.append(DYNAMIC_NAME_GAP._replace(location=self.location))
        elif table.temp:
            self._move(
                table, SessionTable(".".join(name), self.catalog.temp_table_ref(name), key=self.catalog.temp_key(name))
            )
        else:
            destination = self.catalog.table(name, creating=True)
            if destination is not table:
                self._move(self._movable(table), destination)

    def swap(self, first: SessionTable, second: SessionTable) -> None:
        """Exchange the names of two tables."""
        destinations = [SessionTable(table.display_name, table.ref, table.gap, table.key) for table in (second, first)]
        moving = [self._movable(first), self._movable(second)]
        for table in moving:
            self.catalog.unregister(table)
        for table, destination in zip(moving, destinations, strict=True):
            table.swapped = True
            self._move(table, destination)

    def _movable(self, table: SessionTable) -> SessionTable:
        """Return the table to rename.

        A table from before the script keeps its history under its old name, so a copy of it takes the new name.
        """
        if table.created:
            return table
        relation = self.relation_of(table)
        copy = SessionTable(
            table.display_name, type=table.type, created=True, fields=fields_of_items(relation.items), moved_from=table
        )
        self.catalog.add(copy, None)
        self.catalog.depend_on_columns(relation)
        self.write(copy, relation.items, relation.rows, overwrites=True)
        table.removed, table.removed_conditionally = True, self.in_routine or bool(self.branch)
        self.catalog.unregister(table)
        return copy

    def _move(self, table: SessionTable, destination: SessionTable) -> None:
        self.catalog.unregister(table)
        if table.ref:
            table.former_refs.append(table.ref)
        if table.writes and not self.branch:
            # Even if the table was created with IF NOT EXISTS, it replaces everything that its new name held.
            table.writes[0].overwrites = True
        table.display_name, table.ref, table.gap = destination.display_name, destination.ref, destination.gap
        table.snapshot = None
        self.catalog.register(table, destination.key)


def fields_of_items(items: Sequence[RelationItem]) -> list[TableField]:
    """Return the field definitions for a table that has these columns."""
    return [
        TableField(item.name, via=item.via)
        if isinstance(item, RelationColumn)
        else TableField("", via=item.via, gap=item.gap, excluded_names=item.excluded_names)
        for item in items
    ]
