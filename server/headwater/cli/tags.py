"""`headwater tag`: give fields tags, and show where the tagged values flow."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from headwater.cli.options import as_of_option, datastore_option, field_option, json_option, limit_option, with_client
from headwater.cli.output import print_json, print_table
from headwater.cli.query_runner import QueryRunner, convert_answer, with_query_runner
from headwater.client import Client
from headwater.model.documents import AssetField, AssetInFull, Page
from headwater.model.tags import TagCount, TaggedFields
from headwater.render.renderers.components import display_name
from headwater.render.text import printable

_fields_argument = click.argument("names", metavar="FIELD...", nargs=-1, required=True)
_tag_argument = click.argument("label", metavar="TAG")


@click.group()
def tag() -> None:
    """Give fields tags, and show where the tagged values flow."""


@tag.command("list")
@with_query_runner(Page[TagCount])
def list_tags(runner: QueryRunner) -> None:
    """List the tags that sources and people have given to fields."""
    runner.show(runner.get_pages(Page[TagCount], "/tags", None), Page[TagCount])


@tag.command()
@click.argument("label", metavar="[TAG]", required=False)
@click.option("--asset", metavar="NAME", help="List only this asset's fields. Without TAG, list all their tags.")
@click.option("--stale", is_flag=True, help="Also follow stale connections, through which older rows may have come.")
@datastore_option
@as_of_option
@limit_option(10_000, "fields, keeping the nearest")
@with_query_runner(TaggedFields)
def find(
    runner: QueryRunner,
    label: str | None,
    asset: str | None,
    stale: bool,
    datastore: str | None,
    as_of: str | None,
    limit: int,
) -> None:
    """Show every field that has a tag or inherits it, and the assets that may hold it.

    A tag follows copies and transformations, but not filters, joins, conditions or counts. The TAG `pii` also matches
    `PII` and `pii=email`.
    """
    if not (label or asset):
        raise click.UsageError("give a TAG, --asset, or both")
    if datastore and not asset:
        raise click.UsageError("--datastore only says where to look for --asset")
    asset_id = runner.look_up_asset(asset, datastore).id if asset else None
    parameters = {"tag": label, "asset": asset_id, "stale": stale or None, "as_of": as_of}
    runner.show(runner.get_pages(TaggedFields, "/fields", limit, **parameters))


def _edit_options(command: Callable[..., None]) -> Callable[..., None]:
    return _tag_argument(_fields_argument(field_option(datastore_option(json_option(with_client(command))))))


@tag.command()
@_edit_options
def add(client: Client, label: str, **options: Any) -> None:
    """Give fields a TAG. Each FIELD is the end of an asset's name and a field, such as `customers.email`.

    On a server with keys, this command needs a `manager` key.
    """
    _change_fields(client, lambda field: {"tags": [*_without(field.added_tags, label), label]}, **options)


@tag.command()
@_edit_options
def remove(client: Client, label: str, **options: Any) -> None:
    """Remove a TAG that a person gave to each FIELD. To end one that is inherited or from a source, use `stop`."""

    def change(field: AssetField) -> dict[str, Any]:
        if (others := _without(field.added_tags, label)) == field.added_tags:
            raise click.ClickException(
                printable(f"no person gave {field.name} the tag {label}; try `headwater tag stop`")
            )
        return {"tags": others}

    _change_fields(client, change, **options)


@tag.command()
@click.option(
    "--reason",
    metavar="TEXT",
    required=True,
    help="Why the fields do not hold the tagged value, such as `salted hash`.",
)
@_edit_options
def stop(client: Client, label: str, reason: str, **options: Any) -> None:
    """Stop a TAG at each FIELD, so that neither the field nor anything made from it inherits the tag."""
    _change_fields(client, lambda _: {"stopped_tags": {label: reason}}, **options)


@tag.command()
@_edit_options
def resume(client: Client, label: str, **options: Any) -> None:
    """Let a TAG that was stopped at each FIELD pass again."""

    def change(field: AssetField) -> dict[str, Any]:
        if label.lower() not in map(str.lower, field.stopped_tags):
            raise click.ClickException(printable(f"the tag {label} is not stopped at {field.name}"))
        return {"stopped_tags": {label: None}}

    _change_fields(client, change, **options)


def _without(tags: Sequence[str], label: str) -> list[str]:
    return [other for other in tags if other.lower() != label.lower()]


def _field_named(asset: AssetInFull, name: str) -> AssetField:
    matches = [field for field in asset.fields if field.name.lower() == name.lower()]
    return max(matches, key=lambda field: field.name == name, default=AssetField(name, None, None, None))


def _change_fields(
    client: Client,
    change: Callable[[AssetField], dict[str, Any]],
    names: Sequence[str],
    field: str | None,
    datastore: str | None,
    as_json: bool,
) -> None:
    runner = QueryRunner(client, "text", None)
    assets: dict[str, AssetInFull] = {}
    changes: dict[str, dict[str, Any]] = {}
    # Look up every name first, so that a wrong name changes nothing.
    for name in names:
        match = runner.look_up(name, datastore, field)
        if not match.field:
            raise click.UsageError(printable(f"{name} names a whole asset; add a field, as in {name}.email"))
        if (asset_id := match.asset.id) not in assets:
            assets[asset_id] = runner.get(AssetInFull, f"/assets/{asset_id}")
        current = _field_named(assets[asset_id], match.field)
        changes.setdefault(asset_id, {})[current.name] = change(current)
    updated = [convert_answer(AssetInFull, client.patch(f"/assets/{id_}", {"fields": changes[id_]})) for id_ in changes]
    if as_json:
        print_json({"items": updated})
        return
    fields = ((asset, _field_named(asset, name)) for asset in updated for name in changes[asset.id])
    print_table(
        ("field", "tags", "stopped"), [(display_name(a, f.name), f.tags, list(f.stopped_tags)) for a, f in fields]
    )
