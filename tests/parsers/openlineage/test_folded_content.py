"""Folding accepts whatever the rest of an event's parsing accepts."""

import copy

import orjson
import pytest

from headwater_parsers.claims import Ref
from headwater_parsers.folding import Folding
from headwater_parsers.openlineage.content_summary import ContentSummariser
from headwater_parsers.openlineage.folded_content import fold_content
from tests.support.events import dataset, derived, event

SOURCE = dataset("s3://lake", "in/2026-02-03", symlinks={"identifiers": [dataset("hive://metastore", "db.t")]})
RENAME = {"lifecycleStateChange": "RENAME", "previousIdentifier": SOURCE}
TARGET = derived(dataset("s3://lake", "out/2026-02-03", lifecycleStateChange=RENAME), a=[(SOURCE, "a")])
EVENT = event([SOURCE], [TARGET], job="load_20260203", sql="copy t from 's3://lake/in/2026-02-03'")


def variants(value, wrong):
    """Yield copies of a JSON value, each with one of its members at any depth replaced."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        for member in (wrong, *variants(value[key], wrong)):
            changed = copy.copy(value)
            changed[key] = member
            yield changed


@pytest.mark.parametrize("wrong", [None, 7, "text", [[]], {"name": 1}])
def test_a_member_of_the_wrong_type_does_not_stop_folding(wrong):
    job, datasets = EVENT["job"], {side: EVENT[side] for side in ("inputs", "outputs")}
    contents = [{"job": job} | sides for sides in variants(datasets, wrong)]
    contents += [EVENT | {"job": job | facets, "run": {}} for facets in variants({"facets": job["facets"]}, wrong)]
    for content in contents:
        sent = orjson.dumps(content)
        fold_content(content, Folding())
        assert orjson.dumps(content) == sent
        summary = ContentSummariser(Folding()).summarise(sent)
        assert summary.job.name == "load_*"
        assert Ref("s3://lake", "out/2026-02-03") not in summary.outputs
