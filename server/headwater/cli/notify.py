"""`headwater notify`: send the notifications that are due, or a test message."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from headwater.cli.options import with_client
from headwater.cli.sync import config_option
from headwater.client import Client, ServerError
from headwater.render.text import format_count, printable


@click.command()
@click.argument("names", nargs=-1)
@config_option
@click.option("--test", is_flag=True, help="Send a test message to each destination instead. This needs no server.")
@with_client
def notify(client: Client, names: tuple[str, ...], config_path: Path, test: bool) -> None:
    """Send once the messages about incidents that are due.

    NAMES are the `[[notifications]]` entries of `headwater.toml` to send, and the default is all of them. `headwater
    agent` does the same until it is stopped. If one entry fails, the command still sends the others, and then exits
    with 1. On a server with keys, it needs a `manager` or `admin` key.
    """
    from headwater.collect.agent.config import read_config
    from headwater.collect.agent.notifications.delivery import Destination
    from headwater.collect.agent.notifications.messages import trial_message
    from headwater.collect.agent.notifications.notifier import Notifier
    from headwater.collect.errors import CollectError

    if not (rules := read_config(config_path, names).notifications):
        raise click.ClickException(printable(f"{config_path}: there is no [[notifications]] entry to send"))
    has_failed = False
    for rule in rules:
        try:
            if test:
                (destination := Destination(rule.url)).send(trial_message(rule.name))
                click.echo(printable(f"{rule.name}: sent a test message by {destination.service_name}"))
            else:
                with _deferred_signals() as stopping:
                    sent = Notifier(client, rule).send_due(stopping)
                click.echo(printable(f"{rule.name}: sent {format_count(sent, 'message')}"))
        except (CollectError, ServerError) as error:
            click.echo(printable(f"{rule.name}: {error}"), err=True)
            has_failed = True
    if has_failed:
        sys.exit(1)


@contextmanager
def _deferred_signals() -> Iterator[threading.Event]:
    """Turn SIGINT and SIGTERM into an event, and abort after the block, so a delivered message is always recorded."""
    stopping = threading.Event()

    def stop(*_: object) -> None:
        if stopping.is_set():  # A second signal does not wait.
            raise click.Abort
        stopping.set()

    earlier = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stopping
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
        if stopping.is_set():
            raise click.Abort
