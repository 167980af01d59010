"""A refusal names its field, and has a message that a person can read."""

import pytest

NEW = {"name": "x", "namespaces": ["kafka://x"]}


@pytest.mark.parametrize(
    ("request_line", "body", "field", "message"),
    [
        ("POST /datastores", NEW | {"name": ""}, "name", "this cannot be empty"),
        ("POST /datastores", {"name": "x"}, "namespaces", "this cannot be empty"),
        ("POST /datastores", NEW | {"namespaces": [" "]}, "namespaces[0]", "this cannot be empty"),
        ("POST /datastores", NEW | {"name": "x" * 201}, "name", "this can have at most 200 characters"),
        ("POST /datastores", NEW | {"kind": "lake"}, "kind", "this is not one of the choices"),
        ("POST /datastores", NEW | {"colour": 1}, "colour", "there is no such setting"),
        ("POST /datastores", NEW | {"database": 1}, "database", "this is not a valid value"),
        (
            "POST /datastores",
            NEW | {"mappings": [{"namespace": "dagster", "from": "{a}", "to": "{b}"}]},
            "mappings[0].to",
            "{b} is not in the tool's names, which have {a}",
        ),
        (
            "POST /prune",
            {"before": "2020-01-01T00:00:00Z", "writes_before": "2021-01-01T00:00:00Z"},
            "writes_before",
            "this cannot be later than the cut-off",
        ),
        ("PATCH /assets/1", {"tier": 10}, "tier", "this must be 9 or less"),
        ("PATCH /assets/1", {"tier": 1.5}, "tier", "this must be a whole number"),
        ("POST /exclusions", {"reason": "  ", "gap": "0"}, "reason", "say why this is excluded"),
        ("GET /runs?limit=0", None, "limit", "this must be 1 or more"),
        ("GET /assets/0", None, None, "no asset has the id '0'"),
        ("GET /jobs/0", None, None, "no job has the id '0'"),
        ("GET /datastores/-/map", None, None, "no datastore is named '-'"),
    ],
)
def test_a_problem_has_its_field_and_plain_words(hw, request_line, body, field, message):
    _, problem = hw.send(*request_line.split(), body)
    assert (problem["field"], problem["message"]) == (field, message)


def test_the_detail_keeps_the_advice_for_programmers(hw):
    assert hw.send("GET", "/assets/0")[1]["detail"].endswith("; find one with GET /api/v1/assets?q=NAME")
