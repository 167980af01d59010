"""Manual edits, computed containers, exclusions and purges."""

import json

import asyncpg
import pytest

from headwater.backend.store.encoding import decompress
from tests.support.events import at, dataset, dataset_event, derived, event, job_event, parent
from tests.support.server import field_pairs, sources

AB, BC, AC = ("d.s.a", "d.s.b"), ("d.s.b", "d.s.c"), ("d.s.a", "d.s.c")


def exclude(hw, **target):
    return hw.write("POST", "/exclusions", {"reason": "wrong", **target})["id"]


def test_a_person_removes_manual_evidence_whole_or_by_field_and_nothing_else(hw, t, me):
    hw.emit(event([t("a")], [derived(t("b"), total=[(t("a"), "amount")])]))
    fields = [{"upstream": "id", "downstream": "key"}, {"upstream": "day", "downstream": "day"}]
    manual = {
        "upstream": {"id": hw.asset(t("a"))["id"]},
        "downstream": t("B"),
        "fields": fields,
        "note": "a nightly script",
    }
    created = hw.write("POST", "/connections", manual)
    hw.write("POST", "/connections", manual)
    assert (sources(created), len(created["fields"])) == ({"manual", "openlineage"}, 3)
    path = f"/connections/{created['id']}"
    assert [
        (item["source"]["name"], item["note"])
        for item in hw.get(path)["evidence"]
        if item["source"]["type"] == "manual"
    ] == [("anonymous", "a nightly script")]
    assert hw.send("DELETE", f"{path}?upstream_field=amount&downstream_field=total")[0] == 409
    hw.write("DELETE", f"{path}?upstream_field=ID&downstream_field=key")
    assert field_pairs(hw.get(path)) == {("amount", "total"), ("day", "day")}
    hw.write("DELETE", path)
    assert (sources(hw.get(path)), field_pairs(hw.get(path))) == ({"openlineage"}, {("amount", "total")})
    status, problem = hw.send("DELETE", path)
    assert status == 409 and "openlineage" in problem["detail"]
    actions = [entry["action"] for entry in hw.items("/audit") if entry["subject"] == created["id"]]
    assert actions == ["connection.delete"] * 2 + ["connection.add"] * 2


def test_a_connection_from_an_asset_to_itself_is_refused_and_leaves_nothing(hw, t, pg):
    assert hw.send("POST", "/connections", {"upstream": t("a"), "downstream": t("A")})[0] == 422
    assert hw.send("POST", "/connections", {"upstream": t("a"), "downstream": {"name": "b"}})[0] == 422
    assert hw.items("/assets", namespace=pg) == []


def test_a_manual_property_overrides_a_source_until_it_is_removed(hw, t):
    owned = t("a", ownership={"owners": [{"name": "source"}]})
    hw.emit(dataset_event(owned))
    path = f"/assets/{hw.asset(t('a'))['id']}"
    hw.write("PATCH", path, {"owners": ["person"], "domain": "sales", "tags": ["pii"]})
    hw.emit(event([owned], [], eventTime=hw.items("/audit", limit=1000)[0]["time"][:10] + "T23:59:59Z"))
    assert [hw.get(path)[key] for key in ("owners", "domain", "tags")] == [["person"], "sales", ["pii"]]
    assert hw.write("PATCH", path, {"owners": []})["owners"] == []
    assert [hw.write("PATCH", path, {"owners": None})[key] for key in ("owners", "domain")] == [["source"], "sales"]
    assert [hw.send("PATCH", path, body)[0] for body in ({"tier": 0}, {"teir": 1})] == [422, 422]


def test_a_computed_container_follows_its_definition_across_datastores(hw, t, me, pg):
    hw.register(me, pg, database="d")
    hw.register(f"{me}-e", pg, database="e")
    hw.register(f"{me}-cloud", f"snowflake://{me}", database="DW")
    path = f"/datastores/{me}/computed/d.s.c"
    hw.write("PUT", path, {"sql": "select a.id as key, x.n, o.total from a, e.s.x x, dw.mart.orders o"})
    connections = hw.connections(me)
    assert {pair: field_pairs(item) for pair, item in connections.items()} == {
        AC: {("id", "key")},
        ("e.s.x", "d.s.c"): {("n", "n")},
        ("dw.mart.orders", "d.s.c"): {("total", "total")},
    }
    assert {item["ends"][0]["datastore"] for item in connections.values()} == {me, f"{me}-e", f"{me}-cloud"}
    hw.write("PUT", path, {"sql": "select id from d.s.b"})
    hw.inventory(me, {"d.s.b": "id"})
    assert {pair: sources(item) for pair, item in hw.connections(me).items()} == {BC: {"computed"}}
    assert [hw.asset(t("c"))[key] for key in ("type", "missing")] == ["computed", False]
    assert hw.items(f"/datastores/{me}/computed") == [{"name": "d.s.c", "sql": "select id from d.s.b"}]
    hw.write("DELETE", path)
    assert (hw.connections(me), hw.items(f"/datastores/{me}/computed")) == ({}, [])
    assert hw.send("PUT", f"/datastores/{me}/computed/e.s.c", {"sql": "select 1"})[0] == 422
    assert hw.send("DELETE", f"/datastores/{me}/computed/d.s.never")[0] == 404


def test_an_excluded_connection_or_field_stays_out_for_every_source_until_that_is_undone(hw, t, me):
    hw.emit(event([t("a")], [derived(t("b"), id=[(t("a"), "id")], total=[(t("a"), "id")])]), event([t("b")], [t("c")]))
    connections = hw.connections(me)
    created = [
        exclude(hw, connection=connections[BC]["id"]),
        exclude(hw, connection=connections[AB]["id"], upstream_field="id", downstream_field="total"),
    ]
    hw.emit(job_event([t("B")], [t("c")]))
    assert {pair: field_pairs(item) for pair, item in hw.connections(me).items()} == {AB: {("id", "id")}}
    assert (hw.asset(t("b"))["downstream_count"], set(hw.connections(me, as_of=at(1)))) == (0, {AB})
    assert hw.send("POST", "/connections", {"upstream": t("b"), "downstream": t("c")})[0] == 409
    assert set(created) <= {item["id"] for item in hw.items("/exclusions")}
    for item in created:
        hw.write("DELETE", f"/exclusions/{item}")
    assert {pair: len(item["fields"]) for pair, item in hw.connections(me).items()} == {AB: 2, BC: 0}


@pytest.mark.slow
def test_patterns_aliases_and_gaps_can_be_excluded(hw, t, me, pg):
    path = dataset(f"s3://{me}", "reused")
    hw.emit(event([t("a", symlinks={"identifiers": [path]})], [t("b", schema={"fields": 1})]), event([path], [t("c")]))
    hw.emit(event([t("a")], [dataset(pg, "d.DEV_1.b")]), event([t("x")], [t("y")], job=f"{me}.ci.7"))
    before = set(hw.connections(me))
    created = [
        exclude(hw, datasets={"namespace": f"postgresql://{me}", "name": "d.dev_*"}),
        exclude(hw, jobs={"namespace": "*", "name": f"{me}.ci.*"}),
        exclude(hw, alias=path),
        exclude(hw, gap=hw.gaps(t("b"))[0]["id"]),
    ]
    assert set(hw.connections(me)) == {AB, (f"s3://{me}/reused", "d.s.c")}
    assert (hw.gaps(t("b")), hw.find(dataset(pg, "d.dev_1.b")), hw.find(t("y"))) == ([], [], [])
    for item in created:
        hw.write("DELETE", f"/exclusions/{item}")
    assert (set(hw.connections(me)), len(hw.gaps(t("b")))) == (before, 1)


def test_an_exclusion_must_name_one_thing_that_exists(hw, t):
    for body, status in (
        ({}, 422),
        ({"alias": t("a"), "gap": "0"}, 422),
        ({"gap": "0" * 32}, 404),
        ({"connection": "0-0"}, 404),
    ):
        assert hw.send("POST", "/exclusions", {"reason": "wrong", **body})[0] == status
    assert hw.send("DELETE", "/exclusions/0")[0] == 404


def test_manual_work_and_exclusions_survive_a_rebuild(fresh, t):
    fresh.emit(event([t("a")], [t("b"), t("c")]))
    fresh.write("POST", "/connections", {"upstream": t("b"), "downstream": t("c")})
    fresh.write("PATCH", f"/assets/{fresh.asset(t('b'))['id']}", {"tier": 1})
    exclude(fresh, connection=fresh.connections()[AC]["id"])
    before = fresh.connections()
    for flags in (["--url", fresh.url], ["--database-url", fresh.database_url]):
        result = fresh.cli("rebuild", "--json", *flags)
        assert json.loads(result.stdout)["counts"]["connections"] == 2, result.stderr
        assert fresh.connections() == before


async def everything_stored(server):
    connection = await asyncpg.connect(server.database_url)
    stored = []
    for (table,) in await connection.fetch(
        "SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND tablename <> 'audit'"
    ):
        for value in (value for row in await connection.fetch(f"SELECT * FROM {table}") for value in row):
            stored.append(
                decompress(value) if isinstance(value, bytes) and value.startswith(b"\x28\xb5\x2f\xfd") else value
            )
    await connection.close()
    return repr(stored).lower()


async def test_purge_really_erases_and_a_dry_run_only_counts(fresh, t, pg):
    def purge(*flags):
        result = fresh.cli("purge", "--json", *flags)
        assert result.returncode == 0, result.stderr
        return {kind: count for kind, count in json.loads(result.stdout).items() if count and kind != "dry_run"}

    fresh.key = admin = fresh.write("POST", "/keys", {"name": "root", "role": "admin"})["key"]
    fresh.register("dw", pg)
    external, by_job = (
        dataset("postgresql://elsewhere", "d.s.erased_ns"),
        event([t("a")], [t("erased_job")], job="leaky"),
    )
    child = event([], [], sql="insert into s.erased_child select 1", run_facets=parent("leaky", by_job["run"]["runId"]))
    fresh.emit(child)
    fresh.emit(event([t("a")], [t("b")]), by_job, event([external], [t("b")]), job_event([external], [t("b")]))
    connections = [{"upstream": t("b"), "downstream": t("c")}, {"upstream": external, "downstream": t("c")}]
    fresh.write("PUT", "/publications/catalog/kept", {"connections": connections})
    fresh.write("PUT", "/publications/bi/old", {"assets": [t("erased_publisher")]})
    fresh.key = fresh.write("POST", "/keys", {"name": "laptop", "role": "producer"})["key"]
    fresh.history("dw", "create table d.s.erased_key as select * from d.s.a")
    fresh.key = admin
    ids = fresh.asset(t("a"))["id"], fresh.connections()[BC]["id"]

    fresh.settle()
    assert purge("--job", "leaky", "--dry-run") == {"events": 2}
    assert "erased_job" in await everything_stored(fresh)
    assert purge("--job", "leaky", "--namespace", "etl") == {"events": 2}
    assert purge("--namespace", "postgres://elsewhere:5432") == {"events": 2, "entries": 1}
    assert purge("--publisher", "bi/old") == {"declarations": 1}
    assert purge("--sent-by", "laptop") == {"statements": 1}
    assert "erased_" not in await everything_stored(fresh)
    assert (set(fresh.connections()), fresh.get("/status")["counts"]["events"]) == ({AB, BC}, 1)
    assert (fresh.asset(t("a"))["id"], fresh.connections()[BC]["id"]) == ids
    fresh.emit(by_job)  # the purge must also clear the server's cache of stored content
    assert ("d.s.a", "d.s.erased_job") in fresh.connections()
    assert fresh.cli("purge").returncode == 1


@pytest.mark.slow
async def test_purge_takes_erased_edits_out_of_the_audit_trail(fresh, t, pg):
    def connect(upstream, downstream, note):
        return fresh.write("POST", "/connections", {"upstream": upstream, "downstream": downstream, "note": note})

    def purge(**criteria):
        return fresh.write("POST", "/purge", criteria)["audit_entries"]

    fresh.key = admin = fresh.write("POST", "/keys", {"name": "root", "role": "admin"})["key"]
    fresh.register("dw", pg)
    created = connect(dataset("postgresql://elsewhere", "d.s.erased_table"), t("a"), "erased_note")
    fresh.write("PATCH", f"/assets/{created['upstream']}", {"owners": ["erased_owner"]})
    fresh.write("DELETE", f"/connections/{created['id']}")
    fresh.write("PUT", "/datastores/dw/computed/d.s.erased_name", {"sql": "select erased_field from d.s.a"})
    connect(t("a"), t("b"), "kept")
    fresh.key = fresh.write("POST", "/keys", {"name": "laptop", "role": "manager"})["key"]
    connect(t("b"), t("c"), "erased_by_key")
    fresh.key = admin

    assert purge(namespace="postgres://elsewhere:5432", dry_run=True) == 3
    assert "erased_note" in json.dumps(fresh.items("/audit"))
    purges = {"namespace": "postgres://elsewhere:5432"}, {"publisher": "computed/dw"}, {"sent_by": "laptop"}
    assert [purge(**criteria) for criteria in purges] == [3, 1, 1]
    added = [item for item in fresh.items("/audit") if item["action"] == "connection.add"]
    assert [(item["actor"], item["detail"].get("note")) for item in added] == [
        ("laptop", None),
        ("root", "kept"),
        ("root", None),
    ]
    assert "erased_" not in await everything_stored(fresh) + json.dumps(fresh.items("/audit"))


@pytest.mark.parametrize("choice", ["field=id", "upstream_field=&downstream_field="])
def test_a_misspelt_or_blank_choice_of_field_deletes_nothing(hw, t, me, choice):
    created = hw.write("POST", "/connections", {"upstream": t("a"), "downstream": t("b")})
    assert hw.send("DELETE", f"/connections/{created['id']}?{choice}")[0] == 422
    assert set(hw.connections(me)) == {AB}
