"""`headwater purge`."""

import click

from headwater.cli.options import json_option, print_json, with_client
from headwater.client import Client


@click.command()
@click.option("--namespace", help="Every event, statement and declared entry that names it; or the namespace of --job.")
@click.option("--job", help="A job's events.")
@click.option("--publisher", metavar="[TYPE/]NAME", help="All that it declared, such as dbt/shop or history/warehouse.")
@click.option("--sent-by", metavar="KEY_NAME", help="All that the API keys of this name sent.")
@click.option("--dry-run", is_flag=True, help="Count what would be erased, and erase nothing.")
@with_client
@json_option
def purge(client: Client, as_json: bool, dry_run: bool, **choice: str | None) -> None:
    """Erase stored input for good, and derive the graph again. It needs an admin's key.

    To hide something in a way that can be undone, use an exclusion.
    """
    erased = client.post("/purge", choice | {"dry_run": dry_run})
    if not dry_run:
        client.wait_until_settled()
    summary = (
        "{events:,} events, {statements:,} statements, {declarations:,} declarations, {entries:,} entries of others, "
        "and the details of {audit_entries:,} edits in the audit trail."
    )
    print_json(erased) if as_json else click.echo(("Would erase " if dry_run else "Erased ") + summary.format(**erased))
