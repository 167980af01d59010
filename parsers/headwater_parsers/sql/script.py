"""The analyser's input (`Script`) and output (`Analysis`).

These structs are stored and hashed, so their field names and order must not change. A permanent table is one that
outlives the script. A scratch table is an ordinary table that the script creates and later drops.
"""

from msgspec import Struct

from headwater_parsers.claims import Fields, Flow, Gap, Ref

# Raise this whenever the same script may get a different analysis, so that stored analyses are recomputed.
VERSION = 5


class Defaults(Struct, frozen=True, omit_defaults=True):
    """The database and schema that complete a partial name.

    A name in mixed case or in quotes is taken as it is. Any other is put in the platform's case.
    """

    database: str | None = None
    schema: str | None = None
    search_path: tuple[str, ...] = ()  # if set, it replaces `schema`
    local_search_path: tuple[str, ...] = ()  # if set, it replaces both until the transaction ends
    attached: tuple[str, ...] = ()  # the other databases that a USE can name, where it can also name a schema
    initial_search_path: tuple[str, ...] = ()  # the one that the session began with, which RESET goes back to


class ScriptStep(Struct, frozen=True):
    """The text of one or more statements.

    A USE in an earlier step still applies as long as `defaults` stay the same, unless the script says that they
    are in force.
    """

    sql: str
    defaults: Defaults = Defaults()
    name: str = ""  # how gaps refer to the step, such as by a file name; if empty, they use the step's number
    # Variables that statements outside the script have set to plain values. They are not to be taken for columns.
    variables: tuple[str, ...] = ()


class KnownTable(Struct, frozen=True):
    """A table that is known to exist.

    If `complete` is false, the table has more fields than those listed, and their order is unknown.
    """

    ref: Ref
    fields: tuple[str, ...]
    complete: bool = True


class KnownView(Struct, frozen=True, omit_defaults=True):
    """A view, with what its definition says about where a write to it goes. Without a definition, it has only a ref."""

    ref: Ref
    # Each column in lower case, with the table and the field that it shows. A computed column has no table.
    columns: tuple[tuple[str, Ref | None, str], ...] = ()
    table: Ref | None = None  # the table that supplies its rows, if only one does
    has_star: bool = False  # it also shows columns that are unknown, under their own names
    is_plain: bool = False  # it reads no other table, not even to filter its rows


class RoutineDefinition(Struct, frozen=True):
    """The CREATE statement of a procedure, a function, a package or a type, and the defaults that it ran with."""

    ref: Ref  # named `database.schema.name()`, which cannot clash with a table
    signature: str  # tells it from the other routines of its name, and is kept when it is redefined
    sql: str
    defaults: Defaults = Defaults()


class Script(Struct, frozen=True, omit_defaults=True):
    """SQL that ran in one warehouse session, with everything that its lineage depends on."""

    steps: tuple[ScriptStep, ...]
    dialect: str | None = None  # sqlglot's name; None is its general dialect
    namespace: str = ""  # the namespace of every table that does not match one of `datasets`
    # The datasets that a run reported, each with all its names; table names are matched against these first.
    datasets: tuple[tuple[Ref, ...], ...] = ()
    target: Ref | None = None  # the table that the SQL writes to, if the whole SQL is one SELECT
    target_fields: tuple[str, ...] = ()  # the target's names for that SELECT's columns, by position, if known
    tables: tuple[KnownTable, ...] = ()  # matched by `names.fold_ref`; if two match, the exact spelling decides
    # Keep a name that cannot be completed as it is written; used for SQL that is analysed outside a graph.
    partial_names: bool = False
    # No statement ran between the steps, so a ROLLBACK in one step can undo the work of an earlier one.
    steps_are_consecutive: bool = False
    # Each step's defaults are those that were in force when it ran, after every earlier USE of its session.
    defaults_are_in_force: bool = False
    # The SQL is the stored definition of `target`, and the defaults are where that is. The name in its CREATE may be
    # older, because a view keeps its text when it is renamed, or when its database is cloned or swapped.
    is_stored_definition: bool = False
    routines: tuple[RoutineDefinition, ...] = ()  # those that are defined outside the script
    triggered: tuple[Ref, ...] = ()  # the functions that a trigger outside the script runs
    views: tuple[KnownView, ...] = ()  # those that are defined outside the script, and have no INSTEAD OF trigger


class Analysis(Struct, frozen=True, omit_defaults=True):
    """The lineage of a script, between permanent tables only. Every tuple has a deterministic order."""

    # One for each (upstream, downstream) pair. A table flows to itself only if one of its fields feeds another.
    flows: tuple[Flow, ...] = ()
    # The final fields of each permanent table that the script creates, and of `Script.target`. Then those of each table
    # whose columns it alters, if all of them are known.
    created: tuple[Fields, ...] = ()
    types: tuple[tuple[Ref, str], ...] = ()  # table, view, materialized_view, dynamic_table, stream, stage or file
    read: tuple[Ref, ...] = ()  # tables that any statement reads, including a plain SELECT
    written: tuple[Ref, ...] = ()
    replaced: tuple[Ref, ...] = ()  # written tables whose earlier content is all gone
    dropped: tuple[Ref, ...] = ()  # permanent tables that the script drops or renames away
    renamed: tuple[tuple[Ref, Ref], ...] = ()  # (old, new), for permanent tables
    # All intermediate tables, temp or scratch, and those that only work that is rolled back names. They go by the full
    # names that a producer might report.
    scratch: tuple[Ref, ...] = ()
    gaps: tuple[Gap, ...] = ()
    routines: tuple[RoutineDefinition, ...] = ()  # those that the script defines and other sessions can call
    # The functions that the script's triggers run, and the views whose writes they replace.
    triggered: tuple[Ref, ...] = ()
    # The routines whose definitions could affect the result. A caller that knows one should add it to
    # `Script.routines` and analyse again.
    asked_routines: tuple[Ref, ...] = ()
    defines_callers: bool = False  # the script defines a view, a trigger or a routine, whose calls run later
    # The tables whose fields or existence could affect the result. A caller that learns about one of them should add
    # it to `Script.tables` and analyse again.
    asked: tuple[Ref, ...] = ()
    urls: tuple[tuple[Ref, str], ...] = ()  # each file's URL as the SQL spells it, without credentials
    undone: tuple[Ref, ...] = ()  # tables that are written, dropped or renamed only by work that is rolled back
    # For each table that is loaded but not replaced, the fields that are written from no source, as by a literal.
    constant_fields: tuple[tuple[Ref, tuple[str, ...]], ...] = ()
    locations: tuple[
        tuple[Ref, Ref], ...
    ] = ()  # each Databricks table that the script places at a path, with that path
    views: tuple[KnownView, ...] = ()  # those that the script creates, on a platform where a view can be written
    # The tables from before the script whose rows it changes. A caller that knows one to be a view should add it to
    # `Script.views` and analyse again.
    asked_views: tuple[Ref, ...] = ()
    written_views: tuple[Ref, ...] = ()  # set by such a caller: those of them that have been a view at any time
