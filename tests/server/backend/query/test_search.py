"""One search over assets, fields, jobs, datastores and tags."""

import random
import re
from fnmatch import fnmatchcase

import pytest

from headwater.backend.query import spelling
from tests.support.events import dataset, day, event, job_event, schema
from tests.support.server import label


@pytest.fixture
def word(me):
    """A word that is in no other test's names, and in none of this test's namespaces."""
    return "".join(random.Random(me).choices("abcdefghijklmnopqrstuvwxyz", k=12))


def found(hw, q, **query):
    """Return each result as its kind and its whole name."""
    return [
        (one["kind"], f"{one['asset']['name']}.{one['name']}" if one["kind"] == "field" else one["name"])
        for one in hw.get("/search", q=q, **query)["results"]
    ]


def test_every_kind_is_found_and_an_exact_name_comes_first(hw, t, word):
    hw.register(f"{word}_store", f"kafka://{word}")
    tables = [t(f"old_{word}"), t(f"{word}_daily"), t(word), t("holder", schema=schema(f"net_{word}", word))]
    hw.emit(event(tables, [], job=f"dag.load_{word}"), job_event([], [t("x")], job=f"dag.{word}"))
    hw.write("PATCH", f"/assets/{hw.asset(t('holder'))['id']}", {"fields": {word: {"tags": [f"pii={word}"]}}})
    assert found(hw, f" {word.title()} ") == [
        ("asset", f"d.s.{word}"),
        ("job", f"dag.{word}"),
        ("field", f"d.s.holder.{word}"),
        ("datastore", f"{word}_store"),
        ("asset", f"d.s.{word}_daily"),
        ("asset", f"d.s.old_{word}"),
        ("job", f"dag.load_{word}"),
        ("tag", f"pii={word}"),
        ("field", f"d.s.holder.net_{word}"),
    ]
    listed = hw.get("/assets", q=word)["items"]
    assert list(map(label, listed)) == [f"d.s.{word}", "d.s.holder", f"d.s.{word}_daily", f"d.s.old_{word}"]
    assert listed[1]["matching_fields"] == [word, f"net_{word}"]
    assert found(hw, " ") == found(hw, f"{word} ((\\ [.]") == []


def test_a_table_and_its_field_are_found_together(hw, t, word):
    fields = schema("parent_order_id", "order_id", "address.city")
    hw.emit(event([t(f"stg_{word}", schema=fields), t(word, schema=fields), t(f"{word}_2", schema=fields)], []))
    exact = ("field", f"d.s.{word}.order_id")
    for text in (f"{word}.order_id", f"s.{word}.ORDER_ID", f"{word} order_id"):
        assert found(hw, text)[0] == exact
    assert found(hw, f"s.{word}.address.city")[0] == ("field", f"d.s.{word}.address.city")
    listed = hw.get("/assets", q=f"{word}.order_id")["items"]
    assert [(label(one), one["matching_fields"]) for one in sorted(listed, key=lambda one: len(one["name"]))] == [
        (f"d.s.{name}", ["order_id", "parent_order_id"]) for name in (word, f"{word}_2", f"stg_{word}")
    ]
    assert found(hw, f"order_id.{word}") == []


def test_a_field_that_many_tables_have_leaves_room_for_other_kinds(hw, t, word):
    hw.emit(event([t(f"{word}s"), *(t(f"t{n}", schema=schema(word)) for n in range(12))], []))
    answer = hw.get("/search", q=word, limit=4)
    assert [one["kind"] for one in answer["results"]] == ["field", "field", "field", "asset"]
    assert answer["more"] == ["field"]


def test_a_typo_is_corrected_only_when_nothing_matches(hw, t, word):
    job, store = word[::-1], word[::2] + word[1::2]
    hw.register(store, f"kafka://{word}")
    hw.emit(event([t(word, schema=schema("order_id"))], [], job=job))
    for kind, name in (("asset", word), ("job", job), ("datastore", store)):
        for typo in (name[:5] + name[6:], f"{name[:3]}0{name[3:]}", f"0{name[1:]}"):
            answer = hw.get("/search", q=typo)
            assert (answer["corrected"], answer["results"][0]["kind"]) == (name, kind)
    typo = f"{word[:6]}0{word[7:]}"
    assert found(hw, f"{typo}.order_id") == [("field", f"d.s.{word}.order_id")]
    assert hw.get("/search", q=word[:9])["corrected"] is None
    assert found(hw, f"00{word[2:]}") == hw.get("/assets", q=typo)["items"] == []
    assert [one["corrected"] for one in hw.get("/assets", q=typo, typos="true")["items"]] == [word]
    hw.emit(event([dataset("s3://b", typo)], []))
    assert found(hw, typo) == [("asset", typo)]


def test_the_list_of_assets_agrees_with_a_plain_reading_of_the_rules(hw, pg):
    rng = random.Random(2)
    parts = ["ab", "abc", "b_c", "cab", "c"]
    tables = {".".join(rng.choices(parts, k=3)): rng.sample(parts, 2) for _ in range(30)}
    hw.emit(event([dataset(pg, name, schema=schema(*fields)) for name, fields in tables.items()], []))

    def place(text, name):
        """Return the row of the manual's table that a name is in, or None if it does not match."""
        fields, (table, _, field) = tables[name], text.rpartition(".")
        rules = (
            f".{name}".endswith(f".{text}"),
            field in fields and (not table or f".{name}".endswith(f".{table}")),
            f".{text}" in f".{name}",
            text in name,
            any(name[:end].endswith(table) for end in range(name.rindex(".") + 1, len(name) + 1))
            and any(field in one for one in fields),
        )
        return rules.index(True) if any(rules) else None

    for text in {".".join(rng.choices([*parts, "b", "a"], k=rng.choice((1, 2, 3)))) for _ in range(30)}:
        listed = [one["name"] for one in hw.get("/assets", namespace=pg, q=text)["items"]]
        assert sorted(listed) == sorted(name for name in tables if place(text, name) is not None), text
        assert listed == sorted(listed, key=lambda name: place(text, name)), text


def test_every_single_typo_passes_both_the_patterns_and_the_expression():
    rng = random.Random(1)
    for _ in range(40):
        name = "".join(rng.choices("abc-+(é", k=rng.randrange(5, 20)))
        at = rng.randrange(len(name) - 1)
        head, tail = name[:at], name[at:]
        for typo in (head + tail[1:], f"{head}x{tail}", f"{head}x{tail[1:]}", head + tail[1] + tail[0] + tail[2:]):
            assert re.fullmatch("|".join(spelling._variants(typo)), name), (name, typo)
            assert any(fnmatchcase(name, part.replace("%", "*")) for part in spelling._intact_parts(typo)), (name, typo)


def test_an_assets_tag_is_found_and_lists_the_assets_that_had_it_at_a_date(hw, t, word):
    def tagged(tag, **query):
        return [label(asset) for asset in hw.items("/assets", tag=tag, **query)]

    hw.emit(event([t("a", tags={"tags": [{"key": word, "value": "Gold", "source": "x"}]})], [t("b"), t("c")]))
    hw.write("PATCH", f"/assets/{hw.asset(t('b'))['id']}", {"tags": [word.upper(), f"{word}s"]})
    assert found(hw, word) == [("tag", word.upper()), ("tag", f"{word}=Gold"), ("tag", f"{word}s")]
    assert sorted(tagged(word)) == ["d.s.a", "d.s.b"]
    assert tagged(f"{word}=gold") == tagged(word, as_of=day(1)) == ["d.s.a"]
    assert tagged(word, **t("c")) == tagged(word[:-1]) == []
    hw.write("PATCH", f"/assets/{hw.asset(t('b'))['id']}", {"tags": []})
    assert found(hw, word) == [("tag", f"{word}=Gold")]


def test_a_search_at_a_date_finds_only_what_was_known_then(hw, t, word):
    hw.emit(event([], [t(f"{word}_old", schema=schema("id"))], job=f"{word}_first", eventTime=day(0)))
    later = [t(f"{word}_old", schema=schema("id", word)), t(f"{word}_new")]
    hw.emit(event([], later, job=f"{word}_second", eventTime=day(2)))
    assert len(found(hw, word)) == 5
    assert found(hw, word, as_of=day(1)) == [("asset", f"d.s.{word}_old"), ("job", f"{word}_first")]
