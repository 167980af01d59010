"""The types that the analyser's passes share: the lineage of a value, the relation that a query gives, and tables.

They are in one module because they refer to each other: a value comes from the snapshot of a table, and a table holds
the values that were written to it.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace
from sqlglot import exp

from headwater_parsers.claims import Ref
from headwater_parsers.member_paths import (
    COMPUTED,
    ELEMENTS,
    MemberPath,
    bounded,
    chain_all,
    paths_or_whole,
    placed_member,
    taken_member,
)
from headwater_parsers.sql.formulas import Alternatives, Formula, Step
from headwater_parsers.sql.gaps import PendingGap

# OpenLineage's transformation subtypes: first the direct ones, then the indirect ones.
IDENTITY, TRANSFORMATION, AGGREGATION = "IDENTITY", "TRANSFORMATION", "AGGREGATION"
JOIN, FILTER, GROUP_BY, SORT, WINDOW, CONDITIONAL = "JOIN", "FILTER", "GROUP_BY", "SORT", "WINDOW", "CONDITIONAL"

# When a field reaches a column in several ways, the highest-ranked subtype is reported. Indirect subtypes rank 0.
DIRECT_SUBTYPES = {IDENTITY: 1, TRANSFORMATION: 2, AGGREGATION: 3}
DISTINCT = "DISTINCT"  # the field only tells duplicate rows apart, so any other use of it outranks this
SUBTYPE_RANK = DIRECT_SUBTYPES | {DISTINCT: -1}

_Key = TypeVar("_Key")


def compose_subtypes(outer: str, inner: str) -> str:
    """Return the subtype of a source field that went through `inner` and then `outer`.

    For example:

        compose_subtypes(TRANSFORMATION, AGGREGATION) -> AGGREGATION
        compose_subtypes(FILTER, AGGREGATION)         -> FILTER
    """
    if outer not in DIRECT_SUBTYPES:
        return outer
    return inner if inner not in DIRECT_SUBTYPES or DIRECT_SUBTYPES[inner] > DIRECT_SUBTYPES[outer] else outer


class Transformation(Struct, frozen=True):
    """How a column derives from one source field."""

    subtype: str
    formula: Formula | None = None
    # Which members of the field feed which members of the column. If empty, the whole field feeds the whole column.
    paths: frozenset[MemberPath] = frozenset()

    @property
    def all_paths(self) -> Collection[MemberPath]:
        """The paths, with that of the whole field spelt out."""
        return paths_or_whole(self.paths, self.subtype)

    def merged(self, other: "Transformation") -> "Transformation":
        """Return the transformation of a field that reaches a column in both ways: the higher subtype, all formulas."""
        is_stronger = SUBTYPE_RANK.get(other.subtype, 0) > SUBTYPE_RANK.get(self.subtype, 0)
        subtype, paths = other.subtype if is_stronger else self.subtype, self.paths
        if paths or other.paths or (subtype == IDENTITY and self.subtype != other.subtype):
            paths = bounded((*self.all_paths, *other.all_paths))
        elif self.formula is other.formula:
            return other if is_stronger else self
        # Without a formula, only IDENTITY is a plain copy. Any other use has no text to show.
        has_texts = (self.formula or self.subtype == IDENTITY) and (other.formula or other.subtype == IDENTITY)
        if has_texts and self.formula is not other.formula:
            return Transformation(subtype, Alternatives(self.formula, other.formula), paths)
        return Transformation(subtype, self.formula or other.formula, paths)


def add_transformation(by_key: dict[_Key, Transformation], key: _Key, transformation: Transformation) -> None:
    """Record a transformation, and merge it with any that the key already has."""
    existing = by_key.get(key)
    by_key[key] = transformation if existing is None else existing.merged(transformation)


IDENTITY_TRANSFORMATION = Transformation(IDENTITY)
# A field of a table; with None as the name, the table's rows but no particular field.
SourceField = tuple["TableSnapshot", str | None]


class ValueLineage:
    """The source fields that a column, or the choice of a query's rows, depends on.

    Instances are shared between columns, so only the code that is building one may change it.
    """

    __slots__ = ("constant", "gaps", "inputs", "members")

    def __init__(
        self, inputs: dict[SourceField, Transformation] | None = None, gaps: Iterable[PendingGap] = ()
    ) -> None:
        self.inputs = inputs if inputs is not None else {}
        self.gaps: dict[PendingGap, None] = dict.fromkeys(gaps) if gaps else {}
        # The members of a struct, or of the structs in an array, if they are known.
        self.members: Relation | None = None
        # The expressions that give the value without any source field, as in `0.19 AS rate`.
        self.constant: Formula | None = None

    def add_inputs(
        self,
        other: "ValueLineage",
        subtype: str = IDENTITY,
        node: exp.Expr | None = None,
        name: str = "",
        path: MemberPath = COMPUTED,
    ) -> "ValueLineage":
        """Add the inputs and gaps of another value, and return this one.

        `subtype` is how the other value is used, `node` is the expression that uses it, and `name` is its name there.
        Unless the use is IDENTITY, `path` says which of its members is used, and for which member of this value.
        """
        inputs = self.inputs
        for source_field, transformation in (other.inputs if path is COMPUTED else other.through([path])).items():
            if node is not None or subtype != IDENTITY:
                paths = transformation.paths
                if paths and path is COMPUTED and subtype != IDENTITY:
                    paths = chain_all(paths, (COMPUTED,))
                formula = transformation.formula if node is None else Step(node, name, transformation.formula)
                transformation = Transformation(compose_subtypes(subtype, transformation.subtype), formula, paths)
            existing = inputs.get(source_field)
            inputs[source_field] = transformation if existing is None else existing.merged(transformation)
        if other.constant and node is None and subtype == IDENTITY:
            self.constant = Alternatives(self.constant, other.constant) if self.constant else other.constant
        if other.gaps:
            self.gaps.update(other.gaps)
        return self

    def through(self, paths: Collection[MemberPath]) -> dict[SourceField, Transformation]:
        """Return the inputs that feed the members that these paths read, each with its own paths chained to them."""
        chained = {
            source_field: Transformation(earlier.subtype, earlier.formula, both)
            for source_field, earlier in self.inputs.items()
            if (both := chain_all(earlier.all_paths, paths))
        }
        if chained or not self.inputs:
            return chained
        # No input feeds a member of that name. It may have been renamed by position, so any input may feed it.
        return self.through([MemberPath(downstream=path.downstream) for path in paths])

    def without_paths(self) -> "ValueLineage":
        """Return a copy in which the whole of each input feeds the whole value."""
        return ValueLineage(
            {key: Transformation(use.subtype, use.formula) for key, use in self.inputs.items()}, self.gaps
        )

    def member(self, name: str, node: exp.Expr | None = None) -> "ValueLineage":
        """Return the lineage of one member of a struct. `node` is the expression that selects it."""
        if self.members and (known := self.members.get(name)) is not None:
            return known
        return ValueLineage().add_inputs(self, TRANSFORMATION, node, path=taken_member([name]))

    def elements(self) -> "ValueLineage":
        """Return the lineage of the rows that unnesting this array gives, which depend on no member of its elements."""
        return ValueLineage().add_inputs(self, JOIN, path=MemberPath(ELEMENTS))

    def add_deciding_rows(self, rows: "ValueLineage") -> "ValueLineage":
        """Add the rows of a query that supplies no rows itself but may decide them, as a subquery in WHERE does."""
        inputs = {
            source_field: transformation if source_field[1] is not None else Transformation(FILTER)
            for source_field, transformation in rows.inputs.items()
        }
        return self.add_inputs(ValueLineage(inputs, rows.gaps))

    def supplying_tables(self) -> "ValueLineage":
        """Return the part of a query's rows that COUNT(*) counts: the tables that supply them, without any field."""
        return ValueLineage(
            {
                source_field: IDENTITY_TRANSFORMATION
                for source_field, transformation in self.inputs.items()
                if source_field[1] is None and transformation.subtype in DIRECT_SUBTYPES
            }
        )

    def add_gap(self, gap: PendingGap) -> "ValueLineage":
        """Add a pending gap, and return this value."""
        self.gaps[gap] = None
        return self


NO_LINEAGE = ValueLineage()


def constant_value(node: exp.Expr) -> ValueLineage:
    """Return the lineage of a literal."""
    value = ValueLineage()
    value.constant = Step(node)
    return value


def value_with_gap(cause: str | None, detail: str = "", needed_tables: tuple[Ref, ...] = ()) -> ValueLineage:
    """Return a value that has a pending gap in place of inputs."""
    return ValueLineage(gaps=(PendingGap(cause, detail, needed_tables),))


def merge_values(values: Sequence[ValueLineage]) -> ValueLineage:
    """Return the lineage of a value that may be any of several, such as a column of a UNION."""
    values = [value for value in values if value is not NO_LINEAGE]
    if len(values) == 1:
        return values[0]
    result = ValueLineage()
    for value in values:
        result.add_inputs(value)
    return result


class RelationColumn(Struct, frozen=True, eq=False):
    """One known column of a relation."""

    name: str  # empty for an expression with no name
    value: ValueLineage
    via: tuple[Ref, ...] = ()  # the tables whose `*` was expanded to give this column
    node: exp.Expr | None = None  # the expression, if the column has no name


class UnknownColumns(Struct, frozen=True, eq=False):
    """Consecutive columns whose names and number are unknown, such as the `*` of a table that has no known columns.

    A query that names one of these columns can still be traced to `snapshot`.
    """

    gap: PendingGap  # why the columns are unknown
    snapshot: "TableSnapshot | None" = None  # the table that the columns belong to, if any
    common_value: ValueLineage = NO_LINEAGE  # further inputs and gaps that all of these columns have
    excluded_names: frozenset[str] = frozenset()  # names that are known not to be among these columns, in lower case
    via: tuple[Ref, ...] = ()  # the tables whose `*` was expanded to give these columns
    may_be_empty: bool = False  # there may be no such columns, as when an array's elements may or may not be structs
    are_members: bool = False  # these columns are the members of the struct `common_value`

    def column(self, name: str) -> ValueLineage:
        """Return the lineage of the column of this name, assuming that it is one of these columns."""
        if self.snapshot is None:
            return self.common_value.member(name) if self.are_members else self.common_value
        value = ValueLineage({(self.snapshot, name): IDENTITY_TRANSFORMATION})
        return value if self.common_value is NO_LINEAGE else value.add_inputs(self.common_value)

    def without(self, names: Iterable[str]) -> "UnknownColumns":
        """Return a copy that is known not to contain these names."""
        return replace(self, excluded_names=self.excluded_names | {name.lower() for name in names})

    def with_gap(self, gap: PendingGap) -> "UnknownColumns":
        """Return a copy in which each column also has this gap, because it has further sources that are unknown."""
        return replace(self, common_value=ValueLineage().add_inputs(self.common_value).add_gap(gap))


RelationItem = RelationColumn | UnknownColumns


class Relation:
    """The columns of a table or a query, in order, and the lineage of its rows."""

    __slots__ = ("_columns_by_name", "columns", "columns_from", "items", "rows", "snapshot", "unknown_columns")

    def __init__(
        self,
        items: Sequence[RelationItem],
        rows: ValueLineage = NO_LINEAGE,
        columns_from: Ref | None = None,
        snapshot: "TableSnapshot | None" = None,
    ) -> None:
        self.items = items
        self.rows = rows  # the tables that supply the rows, and the fields that join, filter, group or sort them
        self.columns_from = columns_from  # the `KnownTable` that supplied the list of columns
        self.snapshot = snapshot  # set if the relation is a table rather than a query
        self.columns: list[RelationColumn] = []  # those that are known, in order
        self.unknown_columns: list[UnknownColumns] = []
        for item in items:
            if isinstance(item, RelationColumn):
                self.columns.append(item)
            elif item not in self.unknown_columns:  # An incomplete table has them before and after its known columns.
                self.unknown_columns.append(item)
        self._columns_by_name: dict[str, RelationColumn] | None = None

    def find(self, name: str) -> RelationColumn | None:
        """Return the known column of this name. Case matters only if several columns match."""
        if (by_name := self._columns_by_name) is None:
            by_name = self._columns_by_name = {column.name.lower(): column for column in reversed(self.columns)}
        first = by_name.get(name.lower())
        if first is None or first.name == name or len(by_name) == len(self.columns):
            return first
        return next((column for column in self.columns if column.name == name), first)

    def unknowns_that_may_have(self, name: str) -> list[UnknownColumns]:
        """Return the groups of unknown columns that may include this name."""
        return [unknown for unknown in self.unknown_columns if name.lower() not in unknown.excluded_names]

    def get(self, name: str) -> ValueLineage | None:
        """Return the lineage of a known or unknown column, or None if the relation cannot have that column."""
        if column := self.find(name):
            return column.value
        unknowns = self.unknowns_that_may_have(name)
        return resolve_unknown_column(unknowns, name) if unknowns else None

    def as_struct(self) -> ValueLineage:
        """Return the lineage of a whole row, as a struct whose members are the columns."""
        value = ValueLineage(gaps=(unknown.gap for unknown in self.unknown_columns))
        for column in self.columns:
            value.add_inputs(column.value, TRANSFORMATION, path=placed_member(column.name))
        value.members = self
        return value


_NO_COLUMNS = Relation(())


def needed_tables_of(unknowns: Iterable[UnknownColumns]) -> tuple[Ref, ...]:
    """Return the tables whose column lists would reveal these unknown columns."""
    return tuple(dict.fromkeys(ref for unknown in unknowns for ref in unknown.gap.needed_tables))


def resolve_unknown_column(unknowns: Sequence[UnknownColumns], name: str) -> ValueLineage:
    """Return the lineage of a column that must be in one of these groups, or a gap if it is unclear in which."""
    if len(unknowns) == 1:
        return unknowns[0].column(name)
    likely = [unknown for unknown in unknowns if not unknown.may_be_empty] or unknowns
    candidates = [
        unknown for unknown in likely if unknown.snapshot and name.lower() in unknown.snapshot.confirmed_columns
    ] or likely
    if len({(unknown.snapshot, unknown.common_value) for unknown in candidates}) == 1:
        lookup_gap = PendingGap(None, needed_tables=needed_tables_of(unknowns))
        return ValueLineage().add_inputs(candidates[0].column(name)).add_gap(lookup_gap)
    tables = " or ".join(
        dict.fromkeys(
            unknown.snapshot.table.display_name if unknown.snapshot else "a table function" for unknown in candidates
        )
    )
    return value_with_gap("ambiguous_column", f"column {name} may come from {tables}", needed_tables_of(unknowns))


def columns_by_position(items: Sequence[RelationItem], count: int, exact: bool = True) -> list[RelationColumn | None]:
    """Return the column at each of the first `count` positions, or None where it is unknown.

    If `exact` is true, the relation has exactly `count` columns, so those after a `*` can be counted from the end:

        [a, *, z], count=4 -> [a, None, None, z]
    """
    placed: list[RelationColumn | None] = [None] * count
    for index, item in enumerate(items[:count]):
        if not isinstance(item, RelationColumn):
            break
        placed[index] = item
    if exact and any(isinstance(item, UnknownColumns) for item in items):
        for index, item in zip(range(count - 1, -1, -1), reversed(items), strict=False):
            if not isinstance(item, RelationColumn) or placed[index]:
                break
            placed[index] = item
    return placed


def rename_columns(relation: Relation, names: Sequence[str], exact: bool = False) -> Relation:
    """Return the relation with its first columns renamed. If `exact` is true, `names` covers all of its columns."""
    if not names:
        return relation
    placed = columns_by_position(relation.items, len(names), exact)
    gap_value = ValueLineage(gaps=(unknown.gap for unknown in relation.unknown_columns))
    if not relation.unknown_columns and len(names) > len(relation.items):
        gap_value = value_with_gap(
            "unknown_schema", f"{len(names)} names are given to {len(relation.items)} known columns"
        )
    items: list[RelationItem] = [
        RelationColumn(name, old.value if old else gap_value) for name, old in zip(names, placed, strict=True)
    ]
    if not exact:
        renamed_columns = set(placed)
        items += [item for item in relation.items if item not in renamed_columns]
    return Relation(items, relation.rows)


class TableField(Struct, frozen=True):
    """A field in a table's definition. If `gap` is set, it stands for any number of unknown fields instead."""

    name: str
    type: str | None = None
    via: tuple[Ref, ...] = ()  # the tables whose `*` was expanded to give this field
    gap: PendingGap | None = None
    generated: bool = False  # an INSERT without a column list skips this field
    excluded_names: frozenset[str] = frozenset()  # names that are known not to be among the unknown fields


class TableWrite(Struct, eq=False):
    """What one statement wrote to a table, under the table's own field names."""

    items: Sequence[RelationItem] = ()
    rows: ValueLineage = NO_LINEAGE
    # Gaps that apply to every field, because some columns could not be mapped to fields.
    mapping_gaps: ValueLineage = NO_LINEAGE
    overwrites: bool = False  # the write removes all of the table's earlier content
    location: str = ""
    # Fields that were later renamed or dropped, which an earlier read may have used.
    former_columns: Sequence[RelationColumn] = ()
    # The fields, in lower case, that it sets in every row, so that none of their earlier values is left.
    overwritten_fields: frozenset[str] = frozenset()


class SessionTable(Struct, eq=False):
    """A table as the session sees it. It keeps its identity when renamed, and each CREATE of a name makes a new one."""

    display_name: str
    ref: Ref | None = None  # None if the name cannot be resolved, in which case `gap` says why
    gap: PendingGap | None = None
    key: object = None  # the key under which the catalog currently has the table
    doubt: PendingGap | None = None  # why the name that led to it may mean another table
    type: str | None = None
    created: bool = False  # the script created the table
    temp: bool = False
    ends_at_commit: bool = False  # a temp table with ON COMMIT DROP
    system: bool = False
    holds_argument: bool = False  # a temp table that stands for one argument of a routine
    removed: bool = False  # the table was dropped, replaced or renamed away
    removed_conditionally: bool = False  # it was removed only in code that may not have run, such as a routine's body
    fields: list[TableField] | None = None  # None unless the script defined or altered the fields
    columns_from: Ref | None = None  # the `KnownTable` that an ALTER copied `fields` from
    # An ALTER may not have run, or did not fit the known fields, so `fields` must not be given as the table's schema.
    fields_uncertain: bool = False
    former_refs: list[Ref] = []  # the table's earlier names, if the script created it
    moved_from: "SessionTable | None" = None  # the table from before the script that was renamed to this one
    swapped: bool = False
    stored_at: Ref | None = None  # the path that the script gave as its LOCATION, if the two are one dataset
    used: bool = False  # a statement read or wrote the table
    writes: list[TableWrite] = []
    snapshot: "TableSnapshot | None" = None


class TableSnapshot(Struct, eq=False):
    """A table as it was after its first `write_count` writes, so that a read does not depend on later writes."""

    table: SessionTable
    write_count: int
    relation: Relation = _NO_COLUMNS  # set once the columns, which refer to the snapshot, have been made
    # Lower-case names of the columns that the current statement proves the table to have.
    confirmed_columns: set[str] = set()
