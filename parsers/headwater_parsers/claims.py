"""The five types of claim that a parser can make: `Flow`, `Fields`, `Same`, `Property` and `Gap`."""

from typing import Any, Literal

from msgspec import Struct

from headwater_parsers.member_paths import MemberPath


class Ref(Struct, frozen=True, order=True):
    """A dataset's namespace and name. One dataset may be spelt in several ways."""

    namespace: str
    name: str


class Field(Struct, frozen=True, omit_defaults=True):
    """A column. A member of a struct is a separate field, named `parent.member`, with `nested` set."""

    name: str
    type: str | None = None
    description: str | None = None
    nested: bool = False
    expression: str | None = None  # the formula of a BI measure or calculation
    tags: tuple[str, ...] = ()  # as `tag_label` writes them


def tag_label(key: str, value: object = None) -> str:
    """Write a tag as users see it: `key=value`, or the key alone if the value adds nothing."""
    text = "" if value is None else str(value)
    return key if text.lower() in ("", "true", key.lower()) else f"{key}={text}"


FieldFlowKind = Literal["direct", "indirect"]


# As the `upstream` of a `FieldFlow`, this stands for the table's rows and not for any field, as in COUNT(*).
ROWS = "*"


class FieldFlow(Struct, frozen=True, array_like=True, omit_defaults=True):
    """One field connection. If `downstream` is None, the upstream field affects the whole table.

    The subtypes are OpenLineage's. IDENTITY, TRANSFORMATION and AGGREGATION are direct. JOIN, GROUP_BY, FILTER, SORT,
    WINDOW and CONDITIONAL are indirect. DISTINCT is indirect too: it marks a field that is copied downstream and also
    decides which rows are duplicates.
    """

    upstream: str
    downstream: str | None
    kind: FieldFlowKind = "direct"
    subtype: str | None = None
    expression: str | None = None
    paths: tuple[MemberPath, ...] = ()  # the members of the two fields that it connects; if empty, the whole fields
    counted: bool = False  # a facet marks it as an aggregation that masks the values, as a count does


# The one field flow of a table that only waits for another, as for a dbt `ref()` that its SQL does not read.
DEPENDENCY = FieldFlow(ROWS, None, "indirect", "DEPENDENCY")


class Flow(Struct, frozen=True, tag="flow", omit_defaults=True):
    """Data moves from one dataset to another."""

    upstream: Ref
    downstream: Ref
    fields: tuple[FieldFlow, ...] = ()
    inferred: bool = False  # the source listed several inputs and outputs, without saying which feeds which
    superseded: bool = False  # a later statement of the same script replaced the downstream table without this upstream


# Where a list of fields came from, most trusted first. A `mention` is a field that is named only by a field connection.
# It is shown to users, but never used to analyse SQL. `catalog` is a complete list from any publication, such as
# dbt's catalog.json or Atlan. A list from the warehouse's own system catalog is an `inventory`.
FieldsOrigin = Literal["inventory", "catalog", "create", "schema", "mention"]


class Fields(Struct, frozen=True, tag="fields", omit_defaults=True):
    """A dataset's fields, in order."""

    ref: Ref
    fields: tuple[Field, ...]
    origin: FieldsOrigin
    complete: bool = True
    # The tables that `*` was expanded over to make this list, even if their fields were unknown.
    via: tuple[Ref, ...] = ()
    # If those tables changed, the period in which `*` gave this list, in seconds since 1970. None means no limit.
    after: float | None = None
    until: float | None = None


class Same(Struct, frozen=True, tag="same", omit_defaults=True):
    """Two names refer to the same dataset."""

    ref: Ref
    other: Ref
    is_location: bool = False  # `other` is the path of the table `ref`, until a later claim moves or drops the table


PropertyKey = Literal[
    "read",
    "written",
    "attempted",  # a statement that failed or was undone would have loaded it; this does not show that it exists
    "queried",  # some work read it and fed no lasting table from it; this does not show that it exists
    "declared",  # a source lists it as existing
    "listed",  # an inventory lists it
    "dropped",
    "defined",  # its whole lineage was defined anew; `definition_claim` describes the value
    "constant_fields",  # [name, ...]: fields that SQL writes from no source field, which ends their earlier formulas
    "renamed_from",  # `other` is its previous name
    "stands_for",  # dbt's events use this name for `other`: an ephemeral model's input, or a source's table
    "routine",  # a `RoutineDefinition`: the name belongs to a routine, and not to a dataset
    "triggered",  # the name belongs to a function that a trigger runs, or to a view whose writes a trigger replaces
    "view_tables",  # a `KnownView`: the tables that a write to this view changes
    "written_as_view",  # SQL changes rows under a name that has been a view, so it matters when it was one
    "built_version",  # {version, complete}: the version of a SQLMesh model that the accompanying flows describe
    "promoted_version",  # the version of a SQLMesh model that its view in production shows
    "previewed_version",  # a version of a SQLMesh model that a view in another environment shows
    "built_on",  # it is a report, and `other` is its semantic model
    "type",
    "description",
    "owners",
    "tags",
    "field_tags",  # [[field, tag], ...]: all that one tags facet gives to fields
    "field_edit",  # a person's tags, description or stop for one field
    "tier",
    "domain",
    "url",
    "hierarchy",  # [[type, name], ...], highest level first
    "checks",  # [[name, field or null, passed], ...]: one job's checks; `passed` is null for a skipped one
]

EXISTENCE_KEYS = ("read", "written", "declared", "listed")  # each of these implies that the dataset exists

# Which evidence a new definition makes stale: all older evidence into the table, or only that of the same job.
DefinitionScope = Literal["table", "job"]


class Property(Struct, frozen=True, tag="property", omit_defaults=True):
    """A fact about one dataset. `value` is any JSON value."""

    ref: Ref
    key: PropertyKey
    value: Any = None
    other: Ref | None = None


class Gap(Struct, frozen=True, tag="gap", omit_defaults=True):
    """Lineage that is known to be missing. `ref` is the dataset whose upstream lineage is incomplete, if known."""

    cause: str
    detail: str
    remedy: str
    ref: Ref | None = None
    # For `missing_field`: the period in which the field was gone, in seconds since 1970.
    since: float | None = None
    until: float | None = None


# With these gap causes, every upstream table is known and only field connections are missing.
FIELD_ONLY_GAP_CAUSES = frozenset({"unknown_schema", "ambiguous_column"})

Claim = Flow | Fields | Same | Property | Gap


def definition_claim(ref: Ref, scope: DefinitionScope, *, fields: bool, definition: str | None = None) -> Property:
    """Claim that the accompanying flows give all of a dataset's upstream tables.

    With `fields`, they give all of its field connections too. `definition` is a hash of a declared definition,
    such as a view's SQL. It is needed because only a definition that has changed makes older evidence stale.
    """
    return Property(ref, "defined", {"scope": scope, "fields": fields, "definition": definition})
