"""A check reports a tagged value that reaches a new table, and can fail on it."""

import json

import pytest
from click.testing import CliRunner

from headwater.cli.main import main
from tests.support import dbt
from tests.support.events import dataset, day

PG = "postgres://people:5432"
VIEWS = {
    "d.s.labels": "select id, plan as label from d.s.users",
    "d.s.printed": "select upper(label) as line from d.s.labels",
    "d.s.counted": "select count(label) as n from d.s.labels",
    "d.s.hashed": "select md5(label) as digest from d.s.labels",
    "d.s.masked": "select md5(email) as digest from d.s.users",
    "d.s.shared": "select digest from d.s.hashed",
    "d.s.contacts": "select email as address from d.s.users",
}


@pytest.fixture(scope="module")
def people(hw):
    hw.register("people", PG, database="d", schema="s")
    tables = {"users": "id email plan", "labels": "id label", "printed": "line", "counted": "n", "hashed": "digest"}
    tables |= {"shared": "digest", "masked": "digest", "contacts": "address"}
    hw.inventory("people", {f"d.s.{name}": fields for name, fields in tables.items()}, VIEWS, time=day(0))
    for table, fields in (
        ("users", {"email": {"tags": ["pii"]}}),
        ("hashed", {"digest": {"stopped_tags": {"pii": "a hash"}}}),
        ("masked", {"digest": {"stopped_tags": {"pii": "a hash"}}}),
    ):
        hw.write("PATCH", f"/assets/{hw.asset(dataset(PG, f'd.s.{table}'))['id']}", {"fields": fields})
    hw.settle()
    return lambda *arguments: CliRunner().invoke(main, ["check", *map(str, arguments), "--url", hw.url])


def reached(result):
    verdict = json.loads(result.stdout)
    assert verdict["unchecked"] == []
    return {f"{value['asset']['name'][4:]}.{name}" for value in verdict["tagged"] for name in value["fields"]}


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("create table x as select * from contacts; create view y as select address a from x", {"x.address", "y.a"}),
        ("create table x as select count(email) as n, max(id) as top from users where email > ''", set()),
        (
            "create or replace view labels as select id, plan || email as label from users",
            {"labels.label", "printed.line"},
        ),
        ("create or replace view masked as select lower(email) as digest from users", {"masked.digest"}),
        ("create or replace view masked as select md5(email) as digest, id from users", set()),
        ("create or replace view contacts as select email as address, lower(email) as other from users", set()),
    ],
)
def test_sql_that_passes_a_tagged_value_to_a_new_table_fails(people, tmp_path, sql, expected):
    (file := tmp_path / "V2__change.sql").write_text(sql)
    result = people(file, "--fail-on", "tagged", "--json")
    assert (reached(result), result.exit_code) == (expected, bool(expected))


def test_it_is_reported_without_a_gate_and_can_be_narrowed_or_accepted(people, tmp_path):
    (file := tmp_path / "V2__change.sql").write_text("create table export as select address from contacts")
    result = people(file)
    assert result.exit_code == 0 and "tagged values reach 1 new table" in result.stdout
    assert "`d.s.contacts.address`" in result.stdout
    codes = [people(file, "--fail-on", "tagged", *flags).exit_code for flags in (("--tag", "PII"), ("--tag", "money"))]
    accepted = people(file, "--fail-on", "tagged", "--accept", "export")
    assert (codes, accepted.exit_code, "accepted" in accepted.stdout) == ([1, 0], 0, True)


def test_a_new_dbt_model_and_a_star_pass_a_tagged_value_on(people, tmp_path):
    def project(folder, columns, *more):
        models = dbt.model("staged", f"select {columns} from d.s.users"), dbt.model("mart", "select * from {staged}")
        return dbt.save(tmp_path / folder, manifest=dbt.manifest(*models, *more))[0]

    base = project("base", "id")
    head = project("head", "id, email", dbt.model("fresh", "select lower(email) as mail from {mart}"))
    verdict = json.loads(people(head, "--base", base, "--datastore", "people", "--json").stdout)
    found = {(value["asset"]["name"], *value["fields"]) for value in verdict["tagged"]}
    assert found == {("d.s.staged", "email"), ("d.s.mart", "email"), ("d.s.fresh", "mail")}
