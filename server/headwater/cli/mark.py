"""`headwater mark`: give assets a tier or owners, or say that they are sources."""

from typing import Any, get_args

import click

from headwater.cli.answering import Inquiry, datastore_option
from headwater.cli.options import json_option, print_json, with_client
from headwater.client import Client
from headwater.questions.answers import SOURCE_TAG, TierName
from headwater.questions.documents import AssetInFull
from headwater.rendering.shapes import Branch, Span
from headwater.rendering.terminal import drawn
from headwater.rendering.views.parts import described


@click.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option("--tier", type=click.Choice(get_args(TierName)), metavar="1-9|none", help="`none` takes yours back.")
@click.option("--owner", "owners", multiple=True, help="Repeat it for each owner. `none` takes yours back.")
@click.option("--source/--no-source", default=None, help="Whether data begins here, so that it needs no writer.")
@datastore_option
@json_option
@with_client
def mark(
    client: Client,
    names: tuple[str, ...],
    tier: str | None,
    owners: tuple[str, ...],
    source: bool | None,
    datastore: str | None,
    as_json: bool,
) -> None:
    """Set assets' tier or owners, or mark them as sources.

    What you set outranks what dbt or an event declares. It needs a manager's key.
    """
    change: dict[str, Any] = {} if tier is None else {"tier": None if tier == "none" else int(tier)}
    if owners:
        change["owners"] = None if owners == ("none",) else owners
    if not change and source is None:
        raise click.UsageError("give --tier, --owner or --source")
    inquiry, marked = Inquiry(client, "text", None), []
    for asset in [inquiry.find_asset(name, datastore) for name in names]:  # all are found before any is changed
        if source is not None:
            others = [tag for tag in client.get(f"/assets/{asset.id}")["tags"] if tag.lower() != SOURCE_TAG]
            change["tags"] = [*others, SOURCE_TAG] if source else others
        marked.append(inquiry.typed(AssetInFull, client.patch(f"/assets/{asset.id}", change)))
    if as_json:
        print_json({"items": marked})
        return
    for one in marked:
        click.echo(
            drawn([Branch(*described(one), Span("source", "quiet") if SOURCE_TAG in one.tags else None)]), nl=False
        )
