import orjson

from headwater_parsers.folding import Folding
from headwater_parsers.openlineage.content_summary import ContentSummariser
from tests.support.events import dataset, event


def content(sql, source="d.s.a", namespace="snowflake://acme", **sql_facet):
    sent = event([dataset(namespace, source)], [dataset("snowflake://acme", "d.s.b")], job="load", sql=sql)
    sent["job"]["facets"]["sql"] |= sql_facet
    return orjson.dumps({key: sent[key] for key in ("producer", "job", "inputs", "outputs")} | {"run": {}})


def test_a_summary_does_not_depend_on_what_was_summarised_before():
    copy = "copy into d.s.b from 's3://lake/in/{}'"
    contents = [
        *(content(f"insert into d.s.b select x * {n} from d.s.a", name) for n in (1, 2) for name in ("d.s.a", "d.s.c")),
        *(content('insert into d.s.b select "x" from d.s.a', dialect=name) for name in ("mysql", "postgres", 7)),
        *(content(copy.format(day), f"in/{day}", "s3://lake") for day in ("2026-03-01", "2026-03-02")),
        content(copy.format("2026-03-01"), "in/2026-03-02", "s3://lake"),
        content("select 1", query=""),
        content("select 1", query=None),
    ]
    shared = ContentSummariser(Folding())
    for one in 2 * contents:
        assert shared.summarise(one) == ContentSummariser(Folding()).summarise(one)


def test_a_constant_changes_the_version_and_other_sql_or_datasets_change_the_fingerprint():
    summarise = ContentSummariser(Folding()).summarise
    first, new_constant, new_column = (
        summarise(content(f"insert into d.s.b select {formula} from d.s.a")) for formula in ("x * 1", "x * 2", "y * 1")
    )
    new_input = summarise(content("insert into d.s.b select x * 1 from d.s.a", "d.s.c"))
    assert first.fingerprint == new_constant.fingerprint
    assert first.constants != new_constant.constants
    assert first.sql_version != new_constant.sql_version
    assert len({first.fingerprint, new_column.fingerprint, new_input.fingerprint}) == 3
