"""Fold the dataset names in an event's content, so that runs which differ only in those names share a template."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import orjson

from headwater_parsers.claims import Ref
from headwater_parsers.credentials import scrub_name
from headwater_parsers.folding import Folding
from headwater_parsers.folding.run_parts import WILDCARD
from headwater_parsers.json_documents import Json
from headwater_parsers.names import is_table_name, normalise, replace_nul, split_name, url_ref
from headwater_parsers.openlineage.merged_content import RunDataset, merge_contents
from headwater_parsers.openlineage.producers import dbt
from headwater_parsers.openlineage.producers.flink import is_session_local

_URL = re.compile(r"\b[a-z][a-z0-9]{1,9}://[^\s'\"`]+", re.IGNORECASE)


def fold_content(content: Json, folding: Folding) -> Json:
    """Return a content with folded names. The content itself is not changed."""
    return fold_contents([content], folding)[0]


def fold_contents(contents: Sequence[Json], folding: Folding) -> Sequence[Json]:
    """Fold the contents of one run, given oldest first. They are folded alike, even if only one has the symlinks."""
    renamed = folded_names(contents, folding)
    return contents if renamed is None else [with_folded_names(content, renamed, folding) for content in contents]


def folded_names(contents: Sequence[Json], folding: Folding) -> dict[Ref, Ref] | None:
    """Return what each dataset's name in one run's contents becomes, or None if there is nothing to fold."""
    if all(folding.dataset(ref) == ref for content in contents for ref in _names_in(content)):
        return None
    merged = merge_contents(contents)
    datasets = sorted((*merged.inputs, *merged.outputs), key=lambda dataset: len(dataset.names))  # the last one decides
    return {
        name: folded
        for dataset in datasets
        for name in dataset.names
        if (folded := _folded_name(name, dataset, folding)) != name
    }


def fold_sql(sql: str, renamed: dict[Ref, Ref]) -> str:
    """Replace the URLs in some SQL that are among the `folded_names` of its run."""
    return _URL.sub(lambda url: _fold_url(url[0], renamed), sql)


def fold_job(content: Json, folding: Folding) -> Ref | None:
    """Return the job that an event belongs to, or None for a dataset event."""
    if not (job := content.get("job")):
        return None
    name = Ref(*(replace_nul(scrub_name(job[key])) for key in ("namespace", "name")))
    if dbt.names_jobs_for_models(str(content.get("producer"))):
        return name
    return folding.job(name, datasets_as_sent(content, "outputs"))


def datasets_as_sent(content: Json, side: str) -> list[Ref]:
    """Return the names of a content's `inputs` or `outputs`, exactly as the producer spelled them."""
    datasets = _as_list(content.get(side))
    return [Ref(dataset["namespace"], dataset["name"]) for dataset in datasets if _name_of(dataset)]


def _names_in(content: Json) -> Iterator[Ref]:
    """Yield the names of a content's datasets, of their symlinks, and those that they were renamed from."""
    for dataset in (*_as_list(content.get("inputs")), *_as_list(content.get("outputs"))):
        if ref := _name_of(dataset):
            links = _as_list(_facet(dataset, "symlinks").get("identifiers"))
            previous = _facet(dataset, "lifecycleStateChange").get("previousIdentifier")
            yield ref
            yield from filter(None, map(_name_of, (*links, previous)))


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _facet(owner: Any, name: str) -> Json:
    """Return a facet of a job or a dataset, or an empty one if it is absent or malformed."""
    facets = owner.get("facets") if isinstance(owner, dict) else None
    return facet if isinstance(facets, dict) and isinstance(facet := facets.get(name), dict) else {}


def _name_of(value: Any) -> Ref | None:
    if isinstance(value, dict) and isinstance(value.get("namespace"), str) and isinstance(value.get("name"), str):
        return normalise(Ref(value["namespace"], value["name"]))
    return None


def _folded_name(name: Ref, dataset: RunDataset, folding: Folding) -> Ref:
    """Fold one of a dataset's names.

    The folder of a table in a catalog may be told from those of other tables only by a date or a uuid, as in
    `snapshots/20260203`. If the folded path no longer has the table's name in it, the table's own name is used. Where
    an asterisk is left, as in `tenants/*/orders`, it may stand for the table's schema, so the path must name that too.
    """
    if is_table_name(name):  # the name of a SQLMesh table is kept, because it says which version was built
        return name
    folded = folding.dataset(name)
    table = next((other for other in dataset.names if is_table_name(other) and not is_session_local(other)), None)
    if folded == name or table is None:
        return folded
    parts = split_name(table.name)[-2 if WILDCARD in folded.name else -1 :]
    found = (re.search(rf"(?<![^\W_]){re.escape(part)}(?![^\W_])", folded.name, re.IGNORECASE) for part in parts)
    return folded if all(found) else table


def with_folded_names(content: Json, renamed: dict[Ref, Ref], folding: Folding) -> Json:
    """Return a copy of a content that has the `folded_names` of its run."""
    sides = {
        side: [_without_partial_removal(dataset, renamed, folding) for dataset in content[side]]
        for side in ("inputs", "outputs")
        if isinstance(content.get(side), list)
    }
    result: Json = content | _rename({**sides, "job": content.get("job")}, renamed)
    sql = _facet(result.get("job"), "sql")
    if isinstance(sql.get("query"), str):
        sql["query"] = fold_sql(sql["query"], renamed)
    return result


def _without_partial_removal(dataset: Any, renamed: dict[Ref, Ref], folding: Folding) -> Any:
    """Leave out a DROP or a RENAME of one day's folder, which does neither to the dataset."""
    facet = _facet(dataset, "lifecycleStateChange")
    if str(facet.get("lifecycleStateChange")).upper() not in ("DROP", "RENAME") or not (name := _name_of(dataset)):
        return dataset
    previous = _name_of(facet.get("previousIdentifier")) or name
    folded = ((ref, renamed.get(ref) or folding.dataset(ref)) for ref in (name, previous))
    if all(whole == ref or is_table_name(whole) for ref, whole in folded):
        return dataset
    return dataset | {"facets": {key: other for key, other in dataset["facets"].items() if other is not facet}}


def _rename(value: Any, renamed: dict[Ref, Ref]) -> Any:
    """Copy JSON, and replace the names in it. Items of a list that become equal are listed once."""
    if isinstance(value, list):
        items = [_rename(item, renamed) for item in value]
        return items if items == value else list({orjson.dumps(item): item for item in items}.values())
    if not isinstance(value, dict):
        return value
    copy = {key: _rename(member, renamed) for key, member in value.items()}
    if (name := _name_of(value)) and (folded := renamed.get(name)):
        copy |= {"namespace": folded.namespace, "name": folded.name}
    return copy


def _fold_url(url: str, renamed: dict[Ref, Ref]) -> str:
    folded = renamed.get(url_ref(url))
    return f"{folded.namespace}/{folded.name.lstrip('/')}" if folded and not is_table_name(folded) else url
