"""`headwater prune`."""

from datetime import UTC, datetime, timedelta

import click

from headwater.cli.options import json_option, print_json, with_client
from headwater.client import Client
from headwater_parsers.times import parse_time

_DAYS = click.FloatRange(0, 36_500)


@click.command()
@click.option("--retention-days", type=_DAYS, metavar="DAYS", help="Prune what is older than this.")
@click.option("--before", metavar="TIME", help="Or what is dated before this time.")
@click.option("--write-retention-days", type=_DAYS, metavar="DAYS", help="Also forget each write older than this.")
@with_client
@json_option
def prune(
    client: Client, before: str | None, retention_days: float | None, write_retention_days: float | None, as_json: bool
) -> None:
    """Drop the repeats among old events and statements. It needs an admin's key.

    The graph, its evidence and what `rebuild` gives stay as they are. From then on, earlier input is refused.
    """
    if (before is None) == (retention_days is None):
        raise click.UsageError("give one of --retention-days and --before")
    now = datetime.now(UTC)
    try:
        cut = now - timedelta(retention_days or 0) if before is None else parse_time(before)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--before") from None
    writes = None if write_retention_days is None else now - timedelta(write_retention_days)
    client.post("/prune", {"before": cut, "writes_before": writes})
    status = client.wait_until_settled()
    if as_json:
        print_json({"pruned_before": status["pruned_before"], "counts": status["counts"]})
    else:
        left = "{events:,} events and {runs:,} runs are left.".format(**status["counts"])
        click.echo(f"Pruned before {status['pruned_before']}. {left}")
