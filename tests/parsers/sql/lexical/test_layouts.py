"""What is remembered about a layout gives exactly what reading each text afresh does."""

import random
import re

import pytest
from msgspec.structs import replace

from headwater_parsers.credentials import scrub_sql, scrub_sql_credentials
from headwater_parsers.credentials.text import _search_and_scrub_sql
from headwater_parsers.sql.lexical import constants_of, summarise, summary_cache
from headwater_parsers.sql.lexical.clients import sent_sql
from headwater_parsers.sql.lexical.constants import hash_constants
from headwater_parsers.sql.lexical.literals import find_plain_literals
from headwater_parsers.sql.lexical.summaries import summarise_tokens
from headwater_parsers.sql.lexical.tokens import lexer_for, tokenise
from headwater_parsers.sql.masking import mask_values, statements
from tests.parsers.sql.test_cases import CASES
from tests.support import ordinary_forms, planting

# Each of these has something to mask only because of some of its digits.
SECRET_BY_DIGITS = [
    "insert into b select x from a where note = 'ya29.Abcdefghijklmnopqrstuvwxyz'",
    "insert into b select x from a -- AGE-SECRET-KEY-1QQQQQQQQQQQQQQQQQQQQQQQQQQQQQQ",
    "insert into b select * from s3('https://h/f.csv', 'id', 'hidden')",
    "insert into b select a_key from a where note = 'db:5432:shop:etl:hidden'",
    "insert into b select a_key from a where note = 'https://etl:123/x@host'",
    "insert into b select a_key from a where note = '%22password%22%3A%22hidden%22'",
    "insert into b select x from a where note = 'pat%40example.com'",
    "insert into b select x from a where note = '4111111111111111'",
    "insert into b select x from a where note = '12345678Z'",
]
UUID, HASH = "-".join("¶" * length for length in (8, 4, 4, 4, 12)), "¶" * 32
PLACES_OF_IDS = [
    "/* run={} */ insert into b select x * 2, x || '{}' from a where y in ('{}', '1') -- {}",
    'insert into "{}" select "email {}" from a where z = 12',
    "insert into b select x from a where z = {} and y = 2",
    "insert into b values ({}, x)",
    "insert into b select email || '{}' from a",
    "insert into b select a_key from a /* Basic {} */",
    "insert into b select x from a where note = 'sk-a={}' and y = '+1 {} 0207 {}'",
    "copy b from '{}'",
]
OTHERS = [
    *(place.replace("{}", id) for place in PLACES_OF_IDS for id in (UUID, HASH)),
    "select $q1$ a $q1$ from a where phone = '55512' and note = $q1$ b $q2$",
    "/* 17 */ create temp table t_7 as select a1 * 1.5 as x from a2 order by 1; insert into b3 select t_7.x from t_7",
    "delete from log_1 where 1 = 1; insert into log_2 select '2024-01-31T10:00:00Z' || é1 from \"T1\" where k in (1)",
    "\ufeffinsert into b1 select x * 2, $a1$ 3 $a1$ || x from a\0 where y = 'open 4",
    "call p1('t1', 2); set v1 = 3; savepoint s1; rollback to s1",
]


def with_other_digits(sql, rng):
    """Change a few of a text's digits, or a few of its numbers wherever they appear. Put a hex digit in place of ¶."""
    alphabet = rng.choice(["0123456789abcdef", "0123456789e", "1abcdef", "123456789"])
    return re.sub("¶", lambda _: rng.choice(alphabet), with_other_numbers(sql, rng))


def with_other_numbers(sql, rng):
    if rng.random() < 0.5:
        return re.sub(r"[0-9]", lambda digit: str(rng.randrange(10)) if rng.random() < 0.15 else digit[0], sql)
    numbers = {
        old: "".join(rng.choices("0123", k=len(old))) for old in re.findall(r"[0-9]+", sql) if rng.random() < 0.4
    }
    return re.sub(r"[0-9]+", lambda number: numbers.get(number[0], number[0]), sql)


def assert_as_afresh(sql, dialect):
    scrubbed, masked = scrub_sql_credentials(sql), mask_values(sql, dialect)
    summary = summarise(sql, dialect)
    constants = constants_of(sql, dialect, summary)

    assert scrubbed == _search_and_scrub_sql(sql), sql
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(statements, "_plan_cache", lambda *_: [])
        assert masked == statements._mask_text(sql, dialect, 0), sql
    tokens = tokenise(sent := sent_sql(sql, dialect), dialect)
    assert replace(summary, is_script=False) == summarise_tokens(tokens, find_plain_literals(tokens)), sql
    parts = lexer_for(dialect).split(sent)
    assert constants == hash_constants(parts[index] + parts[index + 1] for index in summary.constant_parts), sql


@pytest.mark.parametrize("sql", SECRET_BY_DIGITS)
def test_harmless_digits_do_not_clear_a_text_whose_digits_make_a_secret(sql):
    def scrub(text):
        return mask_values(scrub_sql_credentials(text), "postgres")

    others = [f"{sql[: digit.start()]}{new}{sql[digit.end() :]}" for digit in re.finditer(r"\d", sql) for new in "079"]
    others.append(re.sub(r":123/", ":443/", sql))
    harmless = [other for other in others * 3 if scrub(other) == other]
    assert harmless and scrub(sql) != sql
    assert_as_afresh(sql, "postgres")


@pytest.mark.parametrize("share", [0.1, pytest.param(1, marks=pytest.mark.slow)])
def test_repeats_with_other_digits_are_masked_and_summarised_as_if_they_were_new(share):
    rng, planter = random.Random(share), planting.Planter(1)
    texts = [(step.sql, case.script.dialect) for case in CASES for step in case.script.steps]
    texts += [(planter.fill(form), None) for form in (*planting.STATEMENTS, *ordinary_forms.STATEMENTS)]
    texts += [(f"select a_key from t where note = '{planter.fill(form)}'", "snowflake") for form in planting.TEXTS]
    texts = rng.sample(texts, int(len(texts) * share))
    texts += [(sql, dialect) for sql in (*SECRET_BY_DIGITS, *OTHERS) for dialect in ("postgres", "snowflake")]
    for sql, dialect in texts:
        if rng.random() < 0.3:
            sql = re.sub(r"planted\w+|(?<=')\w+(?=')", rng.choice((UUID, HASH)), sql, count=1)
        names = "|".join(map(re.escape, sorted(summarise(sql, dialect).mentions))) or "from"
        numbered = re.sub(rf"(?i)(?<!\w)(?:{names})(?!\w)", r"\g<0>_1", sql) if rng.random() < 0.5 else sql
        for _ in range(8):
            assert_as_afresh(with_other_digits(numbered, rng), dialect)


def test_a_repeat_with_other_numbers_ids_and_temp_table_is_not_read_again(monkeypatch):
    sql = "/* {0}a41f0c-7be2-4d1e-9c55-0f3e2b7d{0:x}a{0} */ create temp table seen_{0} as select x * {0} as y from a"
    fingerprints = {summarise(scrub_sql(sql.format(run), "postgres"), "postgres").fingerprint for run in (10, 11)}
    monkeypatch.setattr(summary_cache, "split_once", None)
    monkeypatch.setattr(statements, "_mask_text", None)
    monkeypatch.setattr("headwater_parsers.credentials.text._scrub_sql", None)
    assert scrub_sql(sql.format(12), "postgres") == sql.format(12)
    summary = summarise(sql.format(12), "postgres")
    assert ({summary.fingerprint}, summary.ddl_tables) == (fingerprints, {"seen_12"})
    assert constants_of(sql.format(12), "postgres", summary) == hash_constants(["12"])
