"""`headwater datastore`: register, list and remove datastores."""

from typing import Any

import click

from headwater.cli.options import json_option, print_json, print_table, printable, with_client
from headwater.client import Client, segment

_COLUMNS = ("name", "namespaces", "database", "schema", "path", "kind", "shards", "landing", "last sync")


@click.group()
def datastore() -> None:
    """Register, list and remove datastores."""


@datastore.command()
@click.argument("name")
@click.option(
    "--namespace",
    "namespaces",
    multiple=True,
    required=True,
    help="What producers call it, such as postgres://db.example.com:5432. Repeat it for each spelling.",
)
@click.option("--database", help="Narrow it to one database.")
@click.option("--schema", help="Narrow it to one schema.")
@click.option("--path", help="Narrow it to one folder of a bucket or file system.")
@click.option(
    "--kind", type=click.Choice(["source", "enrichment"]), help="An enrichment datastore holds what scans write."
)
@click.option("--shards", metavar="PATTERN", help="Fold the date-suffixed tables that match into one.")
@click.option("--landing", metavar="PATTERN", multiple=True, help="Schemas or tables in which a loader lands data.")
@json_option
@with_client
def add(client: Client, name: str, namespaces: tuple[str, ...], as_json: bool, **scope: object) -> None:
    """Register a datastore. References that it holds become its containers."""
    given = {option: value for option, value in scope.items() if value not in (None, ())}
    added = client.post("/datastores", {"name": name, "namespaces": namespaces, **given})
    if as_json:
        print_json(added)
    else:
        click.echo(f"Registered {printable(name)}.")


@datastore.command("list")
@json_option
@with_client
def list_(client: Client, as_json: bool) -> None:
    """List the registered datastores."""
    items = list(client.items("/datastores"))
    if as_json:
        print_json({"items": items})
    elif items:
        items = [item | {"last sync": _summary(item["last_sync"])} for item in items]
        columns = [column for column in _COLUMNS if any(item.get(column) for item in items)]
        print_table([column.title() for column in columns], ([item.get(c) for c in columns] for item in items))
    else:
        click.echo("No datastore is registered. Add one with `headwater datastore add NAME --namespace URL`.")


@datastore.command()
@click.argument("name")
@json_option
@with_client
def remove(client: Client, name: str, as_json: bool) -> None:
    """Remove a datastore. Its containers become external references, and its history is kept."""
    client.delete(f"/datastores/{segment(name)}")
    if as_json:
        print_json({"removed": name})
    else:
        click.echo(f"Removed {printable(name)}.")


def _summary(sync: dict[str, Any] | None) -> str | None:
    if not sync:
        return None
    state = f"failed: {sync['errors'][0][:80]}" if sync["errors"] else "ok" if sync["ended_at"] else "unfinished"
    return f"{sync['started_at'][:16].replace('T', ' ')} UTC, {state}"
