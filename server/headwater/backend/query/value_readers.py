"""Tell from the summaries which readers of a table take the values of some of its fields.

Most readers do not use any one column, and describing a connection costs far more than reading its summary.
"""

from collections.abc import Collection, Mapping

from headwater.backend.query.incoming_evidence import Pair
from headwater.backend.query.summaries import SummaryReader


async def passing_values(
    reader: SummaryReader, pairs: list[Pair], followed: Mapping[int, Collection[str | None]]
) -> list[Pair]:
    """Leave out the pairs that pass on no value of the fields followed in their upstream assets.

    The fields are in lower case, and None stands for all. The pairs out of any other asset are kept.
    """
    named = {asset for asset, names in followed.items() if None not in names}
    columns = {(asset, (name or "").partition(".")[0]) for asset in named for name in followed[asset]}
    kept = {
        pair
        for pair, flows in await reader.value_flows(columns)
        if any((pair[0], flow.upstream.partition(".")[0]) in columns for flow in flows)
    }
    kept.update(await reader.passing_unknown_fields(named, or_any_value=False, stale=True))
    return [pair for pair in pairs if pair in kept or pair[0] not in named]
