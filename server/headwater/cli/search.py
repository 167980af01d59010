"""`headwater search`: find assets by name or field."""

import click

from headwater.cli.options import as_of_option, datastore_option, limit_option
from headwater.cli.query_runner import QueryRunner, with_query_runner
from headwater.model.answers import AssetMatch
from headwater.model.documents import Page


@click.command()
@click.argument("words", nargs=-1)
@datastore_option
@click.option("--tier", type=click.IntRange(1, 9), metavar="TIER", help="List only the assets of this tier.")
@click.option(
    "--feeds-tier-1", is_flag=True, default=None, help="List only the assets that have a tier 1 asset downstream."
)
@click.option("--owner", metavar="OWNER", help="List only the assets that have this owner.")
@as_of_option
@limit_option(20, "assets")
@with_query_runner(Page[AssetMatch])
def search(runner: QueryRunner, words: tuple[str, ...], limit: int, **filters: object) -> None:
    """Find assets by their names or the names of their fields.

    WORDS is the text to search for, such as `orders` or `orders.total`. An exact name comes first, and a small typo is
    forgiven. Without WORDS, the command lists the assets that have the most connections.
    """
    parameters: dict[str, object] = {"q": " ".join(words), "typos": True} if words else {"sort": "links"}
    runner.show(runner.get_pages(Page[AssetMatch], "/assets", limit, **parameters, **filters), Page[AssetMatch])
