import pytest

from headwater_parsers.openlineage.merged_content import merge_contents
from headwater_parsers.openlineage.run_sql import analyse_run
from headwater_parsers.parse_context import MissingContext, ParseContext


def test_the_scripts_of_all_a_dags_tasks_are_asked_for_at_once():
    def task(number):
        job = {"facets": {"sql": {"query": f"insert into d.s.t{number} select * from d.s.a"}}}
        return merge_contents([{"job": job, "run": {"externalQuery": {"source": "snowflake://acme"}}}])

    with pytest.raises(MissingContext) as missing:
        analyse_run(merge_contents([]), [task(number) for number in range(50)], ParseContext({}, {}, 0))
    assert len(missing.value.scripts) == 50
