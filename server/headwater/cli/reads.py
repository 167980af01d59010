"""`headwater usage` and `headwater unused`: show who reads an asset, and what nobody reads."""

import click

from headwater.cli.options import as_of_option, datastore_option, limit_option, parse_time_flag
from headwater.cli.query_runner import QueryRunner, with_query_runner
from headwater.model.reads import AssetReads, UnusedTables


@click.command()
@click.argument("name")
@datastore_option
@click.option("--since", metavar="TIME", help="Count only the reads from this day on.")
@as_of_option
@with_query_runner(AssetReads)
def usage(runner: QueryRunner, name: str, datastore: str | None, since: str | None, as_of: str | None) -> None:
    """Show who queries an asset, and which of its fields.

    NAME is enough of the end of an asset's name to identify it. Reads through views count too.
    """
    start = parse_time_flag(since, "--since").isoformat() if since else None
    runner.show(
        runner.get(AssetReads, f"/assets/{runner.look_up_asset(name, datastore).id}/usage", since=start, as_of=as_of)
    )


@click.command()
@click.option("--datastore", metavar="NAME", help="List only the tables of this datastore.")
@click.option(
    "--days",
    metavar="DAYS",
    type=click.IntRange(1, 3650),
    default=90,
    show_default=True,
    help="For how long a table must be unread.",
)
@limit_option(1000, "tables")
@with_query_runner(UnusedTables)
def unused(runner: QueryRunner, datastore: str | None, days: int, limit: int) -> None:
    """List the tables that nothing reads, and the jobs that still write them.

    A table is left out if anything downstream of it is read, or may be.
    """
    answer = runner.get_pages(UnusedTables, "/unused", limit, datastore=datastore, days=days)
    answer.coverage = tuple({one.datastore: one for one in answer.coverage}.values())  # each page repeats it
    runner.show(answer)
