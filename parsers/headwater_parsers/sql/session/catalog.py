"""Resolve table names at the current point of a script, and look up what is known about each table's fields."""

import re
from functools import lru_cache

from headwater_parsers import names
from headwater_parsers.claims import Ref
from headwater_parsers.sql.gaps import PendingGap
from headwater_parsers.sql.lexical.clients import unset_variables
from headwater_parsers.sql.relations import (
    IDENTITY_TRANSFORMATION,
    Relation,
    RelationColumn,
    RelationItem,
    SessionTable,
    TableField,
    TableSnapshot,
    UnknownColumns,
    ValueLineage,
)
from headwater_parsers.sql.script import KnownTable, Script
from headwater_parsers.sql.session.naming import NameResolver, QualifiedName
from headwater_parsers.sql.session.views import ViewTables, tables_of_definition, tables_of_known_view

_FILE_FORMATS = frozenset({"parquet", "delta", "csv", "json", "orc", "avro", "text", "binaryfile", "iceberg", "xml"})
_TEMP_SCHEMAS = re.compile(r"pg_temp(_\d+)?|_session|session|global_temp|temp", re.IGNORECASE)
_CREDENTIALS = re.compile(r"(?<=://)[^/@]*:[^/@]*@|\?.*", re.DOTALL)


class SessionCatalog:
    """The tables that a script has named, and the tables that the caller said exist."""

    def __init__(self, script: Script, resolver: NameResolver) -> None:
        self.script, self.resolver = script, resolver
        self.tables: list[SessionTable] = []  # every table that the script has named, in order
        self.asked: dict[Ref, None] = {}  # an ordered set, which ends up in `Analysis.asked`
        self.asked_views: dict[Ref, None] = {}
        self.intercepted: set[SessionTable] = set()  # those with a trigger or a rule that runs instead of a write
        self.urls: dict[Ref, str] = {}
        self._datasets = names.DatasetIndex(script.datasets)
        self._tables_by_key: dict[object, SessionTable] = {}
        self._has_temp_keys = False
        self._known_by_ref: dict[Ref, KnownTable | None] = {}
        self._known_by_last_part: dict[str, list[KnownTable]] = {}
        for known in script.tables:
            self._known_by_last_part.setdefault(_last_part(known.ref), []).append(known)

    def table(self, name: QualifiedName, creating: bool = False) -> SessionTable:
        """Return the table that a name refers to. A table that the script has not named before is assumed to exist."""
        if len(name) == 2 and name[0].lower() in _FILE_FORMATS and "/" in name[1]:  # Spark's parquet.`/data/orders`
            return self.file(name[1])
        if not creating and self._has_temp_keys and (temp := self.temp(name)):
            return temp
        if name[-1][:1] in ("#", "@") and self.resolver.rules.hash_temp_tables:
            display_name = names.join_name(name)
            return self._unresolved_table(display_name, "unresolved_name", f"{display_name} is made outside this SQL")
        if unset_variables.MARK in "".join(name):
            return self._with_unset_variable(names.join_name(name))
        refs = [Ref(self.script.namespace, names.join_name(full)) for full in self.resolver.full_names(name)]
        # Nearly every name has one meaning, which only the caller's datasets or the platform could override.
        is_plain = len(refs) == 1 and self.script.namespace and not self.script.datasets
        if is_plain and not (_has_variable(refs[0]) or self.resolver.is_system(name)):
            return self.table_for_ref(refs[0])
        return self._choose_table(name, refs[:1] if creating else refs, creating)

    def _choose_table(self, name: QualifiedName, refs: list[Ref], creating: bool) -> SessionTable:
        display_name = names.join_name(name)
        first = self._tables_by_key.get(self._key(refs[0])) if refs else None
        if first and first.created:
            return first
        matches = names.matching_datasets(name, self._datasets.candidates(name)) if self.script.datasets else []
        created = next(
            (table for ref in refs if (table := self._tables_by_key.get(self._key(ref))) and table.created), None
        )
        if matches and created:
            return created
        if len(matches) > 1:
            options = " or ".join(sorted(match.name for match in matches))
            return self._unresolved_table(display_name, "ambiguous_table", f"table {display_name} may be {options}")
        if matches:
            return self.table_for_ref(matches[0])
        if not creating and self.resolver.is_system(name) and not (refs and self.known(refs[0])):
            return self._system_table(name)
        if not refs or not self.script.namespace:
            missing = "no default database or schema" if self.script.namespace else "no namespace"
            return self._unresolved_table(
                display_name, "unresolved_name", f"there is {missing} to complete the name {display_name}"
            )
        found = refs[0] if len(refs) == 1 else next((r for r in refs if _has_variable(r) or self._exists(r)), None)
        ref = found or refs[0]
        if _has_variable(ref):
            detail = f"the database or schema of {display_name} is only known at run time"
            return self._unresolved_table(display_name, "unresolved_name", detail)
        table = self.table_for_ref(ref)
        # Most search paths are one schema followed by the default one, which is only there for extensions.
        if not found and len(refs) - self.resolver.searches_default_schema() > 1:
            detail = f"table {display_name} may be {' or '.join(one.name for one in refs)}"
            table.doubt = PendingGap("ambiguous_table", detail, tuple(refs))
        return table

    def exists(self, name: QualifiedName) -> bool:
        """Return whether the script created a table of this name, or the caller knows of one."""
        full_names = self.resolver.full_names(name)
        return any(self._exists(Ref(self.script.namespace, names.join_name(full))) for full in full_names)

    def table_for_ref(self, ref: Ref) -> SessionTable:
        """Return the table that a ref currently refers to, adding it if it is new."""
        key = self._key(ref)
        if (table := self._tables_by_key.get(key)) is None:
            known = self.known(ref)
            ref = known.ref if known else ref
            table = self.add(SessionTable(ref.name, ref), key)
        return table

    def file(self, url: str) -> SessionTable:
        """Return the table that stands for a file or folder."""
        if unset_variables.is_in_path(url.partition("?")[0]):
            return self._with_unset_variable(_CREDENTIALS.sub("", url))
        ref = names.url_ref(url)
        if not any(ref in spellings for spellings in self._datasets.candidates([ref.name])):
            ref = names.url_ref(names.without_file_glob(url))
        table = self.table_for_ref(ref)
        table.type = "file"
        self.urls.setdefault(table.ref or ref, _CREDENTIALS.sub("", url))
        return table

    def unknown(self, gap: PendingGap) -> SessionTable:
        """Add a table whose name is unknown for the reason that the gap gives."""
        return self.add(SessionTable("a table that is not named", gap=gap), None)

    def temp(self, name: QualifiedName) -> SessionTable | None:
        """Return the temp table that a name refers to, if there is one."""
        return self._tables_by_key.get(self.temp_key(name, creating=False))

    def temp_key(self, name: QualifiedName, creating: bool = True) -> object:
        """Return the catalog key for a temp table of this name."""
        if self.resolver.rules.temp_tables_have_schemas:
            return "temp", tuple(part.lower() for part in next(iter(self.resolver.full_names(name)), name))
        is_unqualified = len(name) == 1 or name[-1].startswith("#") or _TEMP_SCHEMAS.fullmatch(name[-2])
        if is_unqualified or (creating and self.resolver.platform.depth > 2):
            return "temp", name[-1].lower()
        return "temp", ".".join(name).lower()

    def is_temp_name(self, name: QualifiedName) -> bool:
        """Return whether the name alone makes a table temporary, as `#t` and `pg_temp.t` do."""
        if name[-1][:1] in ("#", "@"):
            return self.resolver.rules.hash_temp_tables
        return len(name) > 1 and name[-2].lower() in ("pg_temp", "_session")

    def temp_table_ref(self, name: QualifiedName) -> Ref | None:
        """Return the ref that a producer would report for a temp table if it mistook it for a permanent table."""
        full = [parts for parts in self.resolver.full_names(name) if unset_variables.MARK not in "".join(parts)]
        return Ref(self.script.namespace, names.join_name(full[0])) if full and self.script.namespace else None

    def add(self, table: SessionTable, key: object) -> SessionTable:
        """Add a table, and register it under a key unless the key is None."""
        self.tables.append(table)
        self.register(table, key)
        return table

    def register(self, table: SessionTable, key: object) -> None:
        """Register a table under a key. Any other table under that key is marked as removed."""
        if key is not None:
            if (old := self._tables_by_key.get(key)) and old is not table:
                old.removed = True
            self._tables_by_key[key] = table
            self._has_temp_keys |= not isinstance(key, Ref)
        table.key = key

    def table_at_key(self, key: object) -> SessionTable | None:
        """Return the table that is registered under a key, if any."""
        return self._tables_by_key.get(key)

    def unregister(self, table: SessionTable) -> None:
        """Free a table's key, so that its name no longer refers to it."""
        if self._tables_by_key.get(table.key) is table:
            del self._tables_by_key[table.key]

    def known(self, ref: Ref) -> KnownTable | None:
        """Return what the caller supplied about a table, without adding the table to `asked`."""
        if not (candidates := self._known_by_last_part.get(_last_part(ref))):
            return None
        if len(candidates) == 1 and candidates[0].ref == ref:
            return candidates[0]
        if ref not in self._known_by_ref:
            self._known_by_ref[ref] = _closest_known(ref, candidates)
        return self._known_by_ref[ref]

    def tables_behind(self, table: SessionTable) -> ViewTables | None:
        """Return the tables that a write to a view changes, or None if the write stays where it is."""
        if not (table.temp or self.resolver.rules.has_updatable_views) or table in self.intercepted:
            return None
        if table.created or not table.ref:
            is_view = table.type == "view" and table.writes
            return tables_of_definition(table.writes[-1 if table.temp else 0]) if is_view else None
        self.asked_views[table.ref] = None
        for view in self.script.views:
            if names.fold_ref(view.ref) == names.fold_ref(table.ref):
                return tables_of_known_view(view, self.table_for_ref)
        return None

    def depend_on_columns(self, relation: Relation) -> None:
        """Record that the result depends on a relation's list of columns, by adding the list's table to `asked`."""
        if relation.columns_from:
            self.asked[relation.columns_from] = None

    def fields_of(self, table: SessionTable) -> tuple[list[TableField], Ref | None]:
        """Return a table's fields, and the ref of the `KnownTable` that supplied them, if any."""
        known = self.known(table.ref) if table.ref and not table.temp else None
        fields = table.fields
        if fields is not None:
            if not any(table_field.gap for table_field in fields) or table.temp or not table.ref:
                return fields, table.columns_from
            known_names = {name.lower() for name in known.fields} if known and known.complete else None
            if known_names is None or not all(
                table_field.name.lower() in known_names for table_field in fields if not table_field.gap
            ):
                return [_with_needed_table(table_field, table.ref) for table_field in fields], None
        if table.ref is None:
            gap = table.gap or PendingGap("unknown_schema", f"the columns of {table.display_name} are unknown")
            return [TableField("", gap=gap)], None
        via = (table.ref,)
        table_fields = [TableField(name, None, via) for name in known.fields] if known else []
        if not known or not known.complete:
            detail = f"{'some' if table_fields else 'the'} columns of {table.display_name} are unknown"
            unknown_fields = TableField("", via=via, gap=PendingGap("unknown_schema", detail, via))
            table_fields = [unknown_fields, *table_fields, unknown_fields] if table_fields else [unknown_fields]
        return table_fields, known.ref if known else None

    def snapshot(self, table: SessionTable) -> TableSnapshot:
        """Return a snapshot of the table as it is now. The snapshot is reused until the table changes."""
        table.used = True
        if table.snapshot is None:
            snapshot = table.snapshot = TableSnapshot(table, len(table.writes))
            table_fields, columns_from = self.fields_of(table)
            unknowns: dict[TableField, UnknownColumns] = {}
            items: list[RelationItem] = []
            for entry in table_fields:
                if entry.gap:
                    unknown = UnknownColumns(entry.gap, snapshot, excluded_names=entry.excluded_names, via=entry.via)
                    items.append(unknowns.setdefault(entry, unknown))
                else:
                    value = ValueLineage({(snapshot, entry.name): IDENTITY_TRANSFORMATION})
                    items.append(RelationColumn(entry.name, value, entry.via))
            rows = ValueLineage({(snapshot, None): IDENTITY_TRANSFORMATION}, (table.doubt,) if table.doubt else ())
            snapshot.relation = Relation(items, rows, columns_from, snapshot)
        return table.snapshot

    def _system_table(self, name: QualifiedName) -> SessionTable:
        """Return one of the platform's system tables. One that has no full name, such as DUAL, gets no ref."""
        schemas = self.resolver.rules.system_schemas
        if len(name) == 1 and schemas and name[0].lower() != "dual":
            name = (schemas[0], *name)
        full = self.resolver.full_names(name) if len(name) > 1 and self.script.namespace else []
        table = (
            self.table_for_ref(Ref(self.script.namespace, names.join_name(full[0])))
            if full
            else SessionTable(names.join_name(name))
        )
        table.system = True
        return table

    def _exists(self, ref: Ref) -> bool:
        table = self._tables_by_key.get(self._key(ref))
        if table and table.created:
            return True
        self.asked[ref] = None
        return self.known(ref) is not None

    def _key(self, ref: Ref) -> Ref:
        known = self.known(ref)
        return names.normalise(known.ref) if known else names.fold_ref(ref)

    def _with_unset_variable(self, name: str) -> SessionTable:
        return self._unresolved_table(name, "dynamic_sql", f"the name {name} has a variable with no value")

    def _unresolved_table(self, display_name: str, cause: str, detail: str) -> SessionTable:
        key = "unresolved", display_name.lower()
        return self._tables_by_key.get(key) or self.add(SessionTable(display_name, gap=PendingGap(cause, detail)), key)


def _closest_known(ref: Ref, candidates: list[KnownTable]) -> KnownTable | None:
    folded = names.fold_ref(ref)
    matches = [known for known in candidates if names.fold_ref(known.ref) == folded]
    if len(matches) > 1:
        matches = [known for known in matches if names.normalise(known.ref) == names.normalise(ref)]
    return matches[0] if matches else None


def _has_variable(ref: Ref) -> bool:
    return unset_variables.MARK in ref.name


@lru_cache(maxsize=16_384)
def _last_part(ref: Ref) -> str:
    return names.normalise(ref).name.rpartition(".")[2].lower()


def _with_needed_table(table_field: TableField, ref: Ref) -> TableField:
    """Make unknown fields ask for their own table.

    An inventory may list fields that the table's CREATE left unknown.
    """
    if not table_field.gap:
        return table_field
    return TableField(
        "",
        via=table_field.via,
        gap=table_field.gap._replace(needed_tables=(*table_field.gap.needed_tables, ref)),
        excluded_names=table_field.excluded_names,
    )
