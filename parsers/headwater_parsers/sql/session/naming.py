"""Spell names as the platform resolves them, and list the full names that a partial one can have."""

from collections.abc import Sequence
from dataclasses import replace

from headwater_parsers.platforms import UNKNOWN, platform_of, platform_of_dialect
from headwater_parsers.sql.dialects import Rules
from headwater_parsers.sql.script import Defaults, Script
from headwater_parsers.sql.text.tokens import Part

Name = tuple[str, ...]


class Naming:
    def __init__(self, script: Script, rules: Rules) -> None:
        self.rules = rules
        self.partial = script.partial_names
        spoken, hosting = platform_of_dialect(script.dialect), platform_of(script.namespace)
        self.platform = hosting if hosting.style == "table" else spoken
        if spoken is not UNKNOWN and spoken.case != self.platform.case:
            self.platform = replace(self.platform, case=spoken.case)
        self.database: str | None = None
        self.path: Name = ()
        self.initial_path: Name = ()

    def spell(self, text: str, quoted: bool = False) -> str:
        return text if quoted and self.rules.quotes_keep_case else self.platform.shown(text)

    def name(self, parts: Sequence[Part]) -> Name:
        return tuple(self.spell(*part) for part in parts)

    def reset(self, defaults: Defaults) -> None:
        self.database = self.setting(defaults.database) if defaults.database else None
        self.path = tuple(self.setting(schema) for schema in defaults.search_path or (defaults.schema,) if schema)
        self.initial_path = self.path

    def enter(self, name: Name) -> None:
        """Look for tables as the body of the view or routine of this name does."""
        if self.rules.bodies_use_own_schema and len(name) > 1 and name[-2]:
            default = self.path or (self.platform.default_schema,)
            self.path = tuple(dict.fromkeys(schema for schema in (name[-2], *default) if schema))
            self.database = name[-3] if len(name) > 2 else self.database

    def setting(self, text: str) -> str:
        """A name that comes from outside SQL. Mixed case can only be the name as it is stored."""
        if len(text) > 2 and text[0] + text[-1] in ('""', "``", "[]"):
            return self.spell(text[1:-1], quoted=True)
        return self.spell(text, quoted=not (text.islower() or text.isupper()))

    def completions(self, name: Name) -> list[Name]:
        """The full names to try, in order. None at all if the defaults do not say enough."""
        platform = self.platform
        if platform.depth == 2 and len(name) == 3 and name[0].lower() == "spark_catalog":
            name = name[1:]
        if len(name) >= platform.depth and all(name):
            return [name]
        database = name[-3] if len(name) > 2 else self.database
        if len(name) > 1 and name[-2]:
            schemas = [name[-2]]
        else:
            # `db..table` means the default schema, whatever the session's is.
            own = () if len(name) > 2 and self.rules.temps_in_schemas else self.path
            schemas = [schema for schema in own if schema.lower() not in ("$user", "pg_temp", "pg_catalog")]
            if platform.depth == 2 and not schemas and database:
                schemas = [database]
            if not schemas and platform.default_schema and (database or not self.partial):
                schemas = [platform.default_schema]
        if platform.depth == 2 and schemas:
            return [(schema, name[-1]) for schema in schemas]
        if database and schemas:
            return [(*name[:-3], database, schema, name[-1]) for schema in schemas]
        if self.partial or platform.scheme == "":
            # Nothing says how many parts a name has on an unknown platform.
            return [(schema, name[-1]) for schema in schemas] or [
                (database, name[-1]) if database and not platform.scheme else name
            ]
        return []

    def is_system(self, name: Name) -> bool:
        if len(name) == 1:
            return name[0].lower() == "dual" or name[0].lower().startswith(self.rules.system_prefixes)
        schema = name[-2].lower()
        return schema == "information_schema" or schema in self.rules.system_schemas
