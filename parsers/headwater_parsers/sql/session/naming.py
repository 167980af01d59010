"""Normalise identifiers as the platform does, and list the full names that a partial name can stand for."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from headwater_parsers.platforms import UNKNOWN_PLATFORM, platform_of, platform_of_dialect
from headwater_parsers.sql.dialects import DialectRules
from headwater_parsers.sql.lexical.defaults import CURRENT_SCHEMA, after_transaction
from headwater_parsers.sql.script import Defaults, Script

if TYPE_CHECKING:  # The processes that answer requests use this module, and do not import sqlglot.
    from headwater_parsers.sql.text.tokens import NamePart

QualifiedName = tuple[str, ...]

_ENTRY_PART = re.compile(r'"[^"]*"|[^."]+')
_CASE_CHANGES: Mapping[str, Callable[[str], str]] = {"upper": str.upper, "lower": str.lower}
_NO_USER_TABLES = ("$user", "pg_temp", "pg_catalog")


class NameResolver:
    """The session's current database and search path, and the platform's rules for names."""

    def __init__(self, script: Script, rules: DialectRules) -> None:
        self.rules, self.dialect = rules, script.dialect
        self.allows_partial_names = script.partial_names
        self._is_in_body = script.is_stored_definition
        dialect_platform, namespace_platform = platform_of_dialect(script.dialect), platform_of(script.namespace)
        self.platform = namespace_platform if namespace_platform.style == "table" else dialect_platform
        if dialect_platform is not UNKNOWN_PLATFORM and dialect_platform.case != self.platform.case:
            self.platform = replace(self.platform, case=dialect_platform.case)
        self._in_display_case = _CASE_CHANGES.get(self.platform.case, str)
        self.defaults = Defaults()
        self._database: str | None = None
        # Each entry is a schema, after its database if that may not be the current one.
        self._search_path: list[QualifiedName] = []

    def normalise(self, text: str, quoted: bool = False) -> str:
        """Return an identifier in the case that the platform resolves it to."""
        if quoted and (self.rules.quoted_names_keep_case or "/" in text):  # with a slash, it is a path
            return text
        return self._in_display_case(text)

    def normalise_name(self, parts: Sequence["NamePart"]) -> QualifiedName:
        """Normalise each part of a dotted name."""
        return tuple([self.normalise(text, quoted) for text, quoted in parts])

    def reset(self, defaults: Defaults) -> None:
        """Complete names with these defaults from now on."""
        if defaults is self.defaults:
            return
        self.defaults = defaults
        self._database = self._normalise_setting(defaults.database) if defaults.database else None
        current = defaults.schema or self.platform.default_schema
        entries = [
            (current,) if entry == CURRENT_SCHEMA else _ENTRY_PART.findall(entry)
            for entry in defaults.local_search_path or defaults.search_path
        ] or [(defaults.schema,)]
        self._search_path = [
            tuple(self._normalise_setting(part) for part in entry[-2:] if part)
            for entry in entries
            if entry and entry[-1] and entry[-1].lower() not in _NO_USER_TABLES
        ]

    def end_transaction(self) -> None:
        """Forget what was set only for the transaction."""
        if self.defaults.local_search_path:
            self.reset(after_transaction(self.defaults))

    def enter_body(self, name: QualifiedName) -> None:
        """Switch to the defaults that the body of this view or routine uses. The caller resets the old ones."""
        if self.rules.bodies_use_own_schema and not self._is_in_body and len(name) > 1 and name[-2]:
            outer = [entry[-1] for entry in self._search_path] or [self.platform.default_schema or ""]
            path = tuple(f'"{schema}"' for schema in dict.fromkeys((name[-2], *outer)) if schema)
            self.reset(
                Defaults(f'"{name[-3]}"' if len(name) > 2 else self.defaults.database, self.defaults.schema, path)
            )

    def _normalise_setting(self, text: str) -> str:
        """Normalise a name that comes from a setting rather than from SQL.

        A name in mixed case must already be spelt as the platform stores it, so it is treated as quoted.
        """
        if len(text) > 2 and text[0] + text[-1] in ('""', "``", "[]"):
            return self.normalise(text[1:-1], quoted=True)
        return self.normalise(text, quoted=not (text.islower() or text.isupper()))

    def full_names(self, name: QualifiedName) -> list[QualifiedName]:
        """Return the full names that a name may stand for, in search order.

        The list is empty if the defaults cannot complete the name.
        """
        platform = self.platform
        if len(name) == 3 and name[0].lower() == platform.default_catalog:
            name = name[1:]
        if len(name) >= platform.depth and all(name):
            return [name]
        if len(name) == 1 and self._database and len(self._search_path) == 1 and platform.depth > 2:  # the usual case
            return [(self._database, *self._search_path[0], name[0])[-3:]]
        database = name[-3] if len(name) > 2 else self._database
        if len(name) > 1 and name[-2]:
            path: list[QualifiedName] = [(name[-2],)]
        else:
            # `db..table` means the default schema, whatever the session's is.
            path = [] if len(name) > 2 and self.rules.temp_tables_have_schemas else self._search_path
            if platform.depth == 2 and not path and database:
                path = [(database,)]
            if not path and platform.default_schema and (database or not self.allows_partial_names):
                path = [(platform.default_schema,)]
        schemas = [entry[-1] for entry in path]
        if platform.depth == 2 and schemas:
            return [(schema, name[-1]) for schema in schemas]
        if database and schemas:
            return [(*name[:-3], *(database, *entry)[-2:], name[-1]) for entry in path]
        if self.allows_partial_names or platform.scheme == "":
            # On an unknown platform, there is no way to know how many parts a full name has.
            return [(schema, name[-1]) for schema in schemas] or [
                (database, name[-1]) if database and not platform.scheme else name
            ]
        return []

    def searches_default_schema(self) -> bool:
        """Return whether the search path has the platform's default schema, or a body's fallback in its place."""
        return self.rules.bodies_use_own_schema or any(
            entry[-1] == self.platform.default_schema for entry in self._search_path
        )

    def is_system(self, name: QualifiedName) -> bool:
        """Return whether a name belongs to one of the platform's system tables or functions."""
        if len(name) == 1:
            return name[0].lower() == "dual" or name[0].lower().startswith(self.rules.system_prefixes)
        schema = name[-2].lower()
        return schema == "information_schema" or schema in self.rules.system_schemas
