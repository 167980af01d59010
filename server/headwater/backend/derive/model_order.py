"""Put the models of a dbt project in the order in which they are built.

A model's `*` needs the columns of the models that it reads. In any other order it would be parsed without them, and
then again each time that one of those models was.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from headwater.backend.store import contents
from headwater.backend.store.contents import decode_entry
from headwater.backend.store.database import DbConnection, Row
from headwater.backend.store.input_refs import EntryInput, decode_input_ref
from headwater_parsers.claims import Ref
from headwater_parsers.entries import AssetEntry


async def entry_depths(db: DbConnection, entries: Collection[bytes]) -> dict[bytes, int]:
    """Return, for each entry, the length of the longest chain of the other entries that its model is built from."""
    models: dict[bytes, Ref] = {}
    inputs: dict[Ref, tuple[Ref, ...]] = {}
    async for key, body in contents.stream(db, entries):
        if isinstance(entry := decode_entry(body), AssetEntry):
            models[key] = model = Ref(entry.asset.namespace, entry.asset.name)
            inputs[model] = entry.asset.inputs
    sorter = TopologicalSorter(
        {model: [ref for ref in refs if ref in inputs and ref != model] for model, refs in inputs.items()}
    )
    with suppress(CycleError):  # The models in and behind a cycle never become ready, and so come last.
        sorter.prepare()
    depths: dict[Ref, int] = {}
    depth = 0
    while ready := sorter.get_ready():
        depths |= dict.fromkeys(ready, depth)
        sorter.done(*ready)
        depth += 1
    return {key: depths.get(models[key], depth) if key in models else 0 for key in entries}


async def grouped_by_depth(db: DbConnection, templates: Sequence[Row]) -> list[list[Row]]:
    """Split templates into groups, so that each dbt model is in a later group than the models that it reads."""
    input_refs = {row["id"]: decode_input_ref(row["input_ref"]) for row in templates if row["source"] == "dbt"}
    entries = {template: ref.entry for template, ref in input_refs.items() if isinstance(ref, EntryInput)}
    depths = await entry_depths(db, set(entries.values()))
    groups: dict[int, list[Row]] = {}
    for row in templates:
        groups.setdefault(depths[entries[row["id"]]] if row["id"] in entries else 0, []).append(row)
    return [groups[depth] for depth in sorted(groups)]
