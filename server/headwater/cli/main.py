"""The entry point of `headwater`. It imports a command's module only when that command is needed."""

import atexit
import gc
import pkgutil
import sys
from typing import Any

import click

from headwater import __version__

# Each command and the function that defines it, in the order of `headwater --help`.
COMMANDS = {
    "serve": "headwater.cli.serve:serve",
    "load": "headwater.cli.load:load",
    "check-setup": "headwater.cli.sync:check_setup",
    "sync": "headwater.cli.sync:sync",
    "agent": "headwater.cli.sync:agent",
    "notify": "headwater.cli.notify:notify",
    "consume": "headwater.cli.consume:consume",
    "impact": "headwater.cli.impact:impact",
    "trace": "headwater.cli.trace:trace",
    "compare": "headwater.cli.compare:compare",
    "changes": "headwater.cli.changes:changes",
    "schema-changes": "headwater.cli.schema_changes:schema_changes",
    "usage": "headwater.cli.reads:usage",
    "unused": "headwater.cli.reads:unused",
    "incidents": "headwater.cli.incidents:incidents",
    "root-cause": "headwater.cli.root_cause:root_cause",
    "jobs": "headwater.cli.jobs:jobs",
    "runs": "headwater.cli.runs:runs",
    "describe": "headwater.cli.describe:describe",
    "relationships": "headwater.cli.relationships:relationships",
    "coverage": "headwater.cli.coverage:coverage",
    "search": "headwater.cli.search:search",
    "rank": "headwater.cli.rank:rank",
    "map": "headwater.cli.map:map_",
    "export": "headwater.cli.export:export",
    "mark": "headwater.cli.mark:mark",
    "tag": "headwater.cli.tags:tag",
    "import-marquez": "headwater.cli.import_marquez:import_marquez",
    "datastore": "headwater.cli.datastores:datastore",
    "alias": "headwater.cli.aliases:alias",
    "suggest": "headwater.cli.suggest:suggest",
    "key": "headwater.cli.keys:key",
    "check": "headwater.cli.check:check",
    "mcp": "headwater.cli.mcp:mcp",
    "parse": "headwater.cli.parse:parse",
    "status": "headwater.cli.status:status",
    "retry": "headwater.cli.status:retry",
    "database-url": "headwater.cli.database_url:database_url",
    "sql-views": "headwater.cli.sql_views:sql_views",
    "migrate": "headwater.cli.migrate:migrate",
    "rebuild": "headwater.cli.rebuild:rebuild",
    "backup": "headwater.cli.backups:backup",
    "restore": "headwater.cli.backups:restore",
    "prune": "headwater.cli.prune:prune",
    "purge": "headwater.cli.purge:purge",
    "erase-secrets": "headwater.cli.erase_secrets:erase_secrets",
}

# These errors explain themselves, so the user sees the message without a traceback. They are named as strings to keep
# start-up fast: an error can only have been raised if its module is already imported.
EXPECTED_ERRORS = (
    "builtins:OSError",
    "headwater.collect.errors:CollectError",
    "headwater.client:ServerError",
    "headwater.collect.kafka.errors:ConsumerError",
    "headwater.local.postgres.errors:PostgresError",
    "headwater.model.errors:RequestError",
    "headwater.backend.store.database:CannotConnect",
    "headwater.backend.store.database:DatabaseUnavailable",
    "headwater.backend.store.migrate:SchemaError",
)


class _LazyGroup(click.Group):
    """A group that imports its commands on demand, and prints expected errors as plain messages."""

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        # Imports create many objects and no garbage. Searching them for some, at the default rate and again on exit,
        # would take a fifth of a short command's time.
        gc.set_threshold(50_000, 20, 100)
        atexit.register(gc.freeze)
        return super().__call__(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command: click.Command | None = pkgutil.resolve_name(COMMANDS[cmd_name]) if cmd_name in COMMANDS else None
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click exits quietly when the program that reads the output, such as `head`, has ended.
        except Exception as error:
            imported_errors = (name for name in EXPECTED_ERRORS if name.partition(":")[0] in sys.modules)
            if not isinstance(error, tuple(map(pkgutil.resolve_name, imported_errors))):
                raise
            from headwater.render.text import printable

            raise click.ClickException("\n".join(map(printable, str(error).split("\n")))) from error


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(__version__, prog_name="headwater")
def main() -> None:
    """Headwater shows where a figure came from, and what breaks if you change it."""


if __name__ == "__main__":
    main()
