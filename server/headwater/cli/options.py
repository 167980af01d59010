"""The flags that several commands share."""

import functools
from collections.abc import Callable
from datetime import datetime
from typing import Any

import click

from headwater.client import DEFAULT_URL, Client
from headwater.render.text import printable
from headwater_parsers.times import parse_time

CommandFunction = Callable[..., Any]

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
url_option = click.option(
    "--url",
    envvar="HEADWATER_URL",
    default=DEFAULT_URL,
    metavar="URL",
    show_default=True,
    show_envvar=True,
    help="The address of the Headwater server.",
)
key_option = click.option(
    "--key",
    "api_key",
    envvar="HEADWATER_API_KEY",
    metavar="KEY",
    show_envvar=True,
    help="The API key to send, if the server requires one.",
)
datastore_option = click.option("--datastore", metavar="NAME", help="Look for assets only in this datastore.")
field_option = click.option("--field", metavar="FIELD", help="The field of the asset. You can also write NAME.FIELD.")


def with_client(command: CommandFunction) -> CommandFunction:
    """Add --url and --key to a command, which receives a `client` argument in their place."""

    @url_option
    @key_option
    @functools.wraps(command)
    def run(*arguments: Any, url: str, api_key: str | None, **options: Any) -> Any:
        with Client(url, api_key) as client:
            return command(*arguments, client=client, **options)

    return run


def limit_option(
    default: int | None, items: str, maximum: int | None = None
) -> Callable[[CommandFunction], CommandFunction]:
    """Add --limit to a command. `items` completes its help text, "Show at most N ..."."""
    return click.option(
        "--limit",
        type=click.IntRange(1, maximum),
        default=default,
        show_default=True,
        metavar="N",
        help=f"Show at most N {items}.",
    )


def parse_time_flag(text: str, flag: str | None = None) -> datetime:
    """Parse a flag's value as a time, or raise a usage error. In a callback, click supplies the flag's name."""
    try:
        return parse_time(text)
    except ValueError as error:
        raise click.BadParameter(printable(error), param_hint=flag) from None


def _to_iso_time(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    return parse_time_flag(text).isoformat() if text else None


as_of_option = click.option(
    "--as-of",
    metavar="TIME",
    callback=_to_iso_time,
    help="Answer for a past time, such as `2026-03-31T23:59Z`.",
)
