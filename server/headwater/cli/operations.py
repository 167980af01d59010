"""Commands that look after the database: `database-url`, `migrate` and `rebuild`."""

import asyncio
import contextlib
import functools
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.core import ParameterSource
from msgspec.structs import asdict

from headwater.cli.flags import limit_flags
from headwater.cli.options import json_option, print_json, with_client
from headwater.client import Client
from headwater.settings import Limits

if TYPE_CHECKING:
    from headwater.store.database import Database

T = TypeVar("T")
_data_dir = click.option(
    "--data-dir",
    envvar="HEADWATER_DATA_DIR",
    show_envvar=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The private Postgres's folder.",
)


@dataclass(frozen=True)
class Storage:
    """Where the database is, for a command that can work on it directly."""

    data_dir: Path | None
    database_url: str | None
    chosen: bool  # over a server's URL

    def existing(self) -> "Storage":
        """For a command that has no use for a new, empty database."""
        from headwater.postgres import default_data_dir

        if not self.database_url and not ((folder := self.data_dir or default_data_dir()) / "postgres").is_dir():
            raise click.ClickException(f"{folder} holds no Headwater data; give --data-dir or --database-url")
        return self

    def run(self, work: Callable[["Database"], Awaitable[T]]) -> T:
        from headwater.store.database import Database

        async def opened(url: str) -> T:
            async with Database.opened(url, 2) as database:
                return await work(database)

        with self._url() as url:
            return asyncio.run(opened(url))

    @contextlib.contextmanager
    def _url(self) -> Iterator[str]:
        from headwater.postgres import PrivatePostgres, default_data_dir, running_url

        folder = self.data_dir or default_data_dir()
        if url := self.database_url or running_url(folder):
            yield url
        else:
            with PrivatePostgres(folder) as postgres:
                yield postgres.url()


def with_storage(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds --data-dir and --database-url to a command, and passes it a `storage` in their place."""

    @_data_dir
    @click.option(
        "--database-url", envvar="HEADWATER_DATABASE_URL", show_envvar=True, metavar="URL", help="Your own Postgres."
    )
    @functools.wraps(command)
    def run(*arguments: Any, data_dir: Path | None, database_url: str | None, **options: Any) -> Any:
        def typed(name: str) -> bool:
            return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE

        server = click.get_current_context().get_parameter_source("url") not in (None, ParameterSource.DEFAULT)
        chosen = typed("data_dir") or typed("database_url") or (bool(data_dir or database_url) and not server)
        database_url = None if typed("data_dir") and not typed("database_url") else database_url
        return command(*arguments, storage=Storage(data_dir, database_url, chosen), **options)

    return run


@click.command("database-url")
@_data_dir
@json_option
def database_url(data_dir: Path | None, as_json: bool) -> None:
    """Print the private Postgres's URL, for psql and other tools."""
    from headwater.postgres import default_data_dir, running_url

    folder = data_dir or default_data_dir()
    if (url := running_url(folder)) is None:
        raise click.ClickException(f"no Postgres is running in {folder}; start it with `headwater serve`")
    print_json({"url": url}) if as_json else click.echo(url)


@click.command()
@with_storage
@json_option
def migrate(storage: Storage, as_json: bool) -> None:
    """Bring the database to this release's schema. `serve` does so too."""
    from headwater.store.migrate import migrate as upgrade

    before, after = storage.run(upgrade)
    if as_json:
        print_json({"from": before, "to": after})
    elif before == after:
        click.echo(f"The schema is at version {after} already.")
    else:
        click.echo(
            f"Upgraded the schema from version {before} to {after}." if before else f"Made schema version {after}."
        )


@click.command()
@with_client
@with_storage
@json_option
@limit_flags
def rebuild(client: Client, storage: Storage, as_json: bool, **limits: Any) -> None:
    """Derive the graph again from stored input, keeping ids and manual work.

    It asks the server at --url, or works on the database itself when given --data-dir or --database-url. Then
    it takes the server's limits from the same flags and variables.
    """
    if storage.chosen:
        counts = storage.existing().run(lambda database: _rebuild_here(database, Limits(**limits)))
    else:
        client.post("/rebuild")
        counts = client.wait_until_settled()["counts"]
    summary = "Rebuilt: {assets:,} assets, {connections:,} connections and {gaps:,} gaps."
    print_json({"counts": counts}) if as_json else click.echo(summary.format(**counts))


async def _rebuild_here(database: "Database", limits: Limits) -> dict[str, int]:
    from headwater.actors import OPERATOR
    from headwater.derive.analysts import Analysts
    from headwater.derive.writer import Writer, start_rebuild
    from headwater.store.audit import audit
    from headwater.store.migrate import migrate as upgrade
    from headwater.store.status import read_status

    await upgrade(database)
    async with database.transaction() as link:
        await start_rebuild(link)
        await audit(link, OPERATOR, "rebuild", "graph")
    analysts = Analysts(limits, 2)
    try:
        await Writer(database, analysts, limits).drain()
    finally:
        await analysts.close()
    async with database.link() as link:
        return asdict((await read_status(link)).counts)
