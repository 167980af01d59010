"""Two texts with one fingerprint have one lineage, because only one of them is analysed."""

import random
import re

import pytest
from msgspec.structs import replace

from headwater_parsers.sql.analyser import analyse
from headwater_parsers.sql.lexical import summarise
from headwater_parsers.sql.script import Analysis, Script
from headwater_parsers.sql.standalone import SqlQuestion, build_script
from tests.parsers.sql.test_cases import CASES

LITERAL = re.compile(r"'[^'\n]*'|(?<![\w.$])\d+(?![\w.])")
STRINGS, NUMBERS = ("''", "'x'", "'a'", "'$.x'", "'s3://b/k'", "'select x from a'"), ("0", "1", "2", "-1")
# Statements whose meaning is known to hang on a literal.
TEMPLATES = (
    "delete from t where {0} = {1}; insert into t (m) select x from a",
    "delete from t where (('{0}' = '{1}')); insert into t (m) select x from a",
    "delete from t where {0}; insert into t (m) select x from a",
    "create table u as select x, y from a where {0} = {1} limit {0}",
    "create table u as select x + {0}, max(y) * {1} from a group by {0}",
    "create view u as select {0}, '{1}', x from a",
    "create table u as select * from (select x + {0}, y from a) q",
    "create table u as select x + {0} from a union all select p + {1} from b",
    "select x + {0}, y into u from a",
    "create table u as with q as (select coalesce(x, {0}) from a) select * from q",
    "create table u as select x, y from a order by ({0}), {1}",
    "insert into d.s.events-{0} select x from d.s.raw-{1}",
)


def lineage(script: Script, sql: str) -> Analysis:
    """Analyse a text, leaving out what quotes it: formulas, the SQL of routines, and gaps' details."""
    analysis = analyse(replace(script, steps=(replace(script.steps[0], sql=sql),)))
    flows = [replace(flow, fields=tuple(replace(f, expression=None) for f in flow.fields)) for flow in analysis.flows]
    analysis = replace(analysis, routines=tuple(replace(routine, sql="") for routine in analysis.routines))
    return replace(analysis, flows=tuple(flows), gaps=tuple(replace(gap, detail="") for gap in analysis.gaps))


def conflicts(script: Script, texts: list[str]) -> list[tuple[str, str]]:
    groups: dict[bytes, list[str]] = {}
    for sql in dict.fromkeys(texts):
        groups.setdefault(summarise(sql, script.dialect).fingerprint, []).append(sql)
    return [
        (first, other)
        for first, *others in groups.values()
        for other in others
        if not re.search(r"(top |sample \()-1", other) and lineage(script, first) != lineage(script, other)
    ][:1]


def with_other_literals(sql: str, rng: random.Random) -> str:
    def other(match: re.Match[str]) -> str:
        return match[0] if rng.random() < 0.5 else rng.choice(STRINGS if match[0][0] == "'" else NUMBERS)

    return LITERAL.sub(other, sql)


def test_other_literals_in_a_case_change_its_fingerprint_or_leave_its_lineage():
    found = []
    for case in CASES:
        rng, sql = random.Random(case.name), case.script.steps[0].sql
        found += conflicts(case.script, [sql, *(with_other_literals(sql, rng) for _ in range(3))])
    assert found == []


@pytest.mark.parametrize("dialect", ["postgres", "snowflake", "mysql", "bigquery"])
def test_literals_that_decide_lineage_are_in_the_fingerprint(dialect):
    script = build_script(SqlQuestion("", dialect, "d", "s"))
    texts = [[template.format(*values) for values in ((1, 1), (1, 0), (2, 1))] for template in TEMPLATES]
    assert [pair for variants in texts for pair in conflicts(script, variants)] == []
