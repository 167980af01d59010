"""Plain reads are counted once, show who uses an asset, and tell used tables from unused ones."""

import asyncio
import random
import uuid
from collections import Counter
from datetime import UTC, datetime, timedelta

import asyncpg

from tests.support import dbt
from tests.support.events import checked, dataset, event, parent
from tests.support.server import label
from tests.support.syncing import command

HERE = {"database": "d", "schema": "s"}
NOON = datetime.now(UTC).replace(hour=12, minute=0, second=0, microsecond=0)


def ago(days, seconds=0):
    return (NOON - timedelta(days=days, seconds=-seconds)).isoformat()


def readers(answer):
    return {reader["user"]: reader["reads"] for reader in answer["readers"]}


def unused(hw, datastore, **query):
    return sorted(
        label(item["asset"]).removeprefix("d.s.") for item in hw.items("/unused", datastore=datastore, **query)
    )


def collect_reads(hw, datastore, table):
    """Show that reads have been collected for 150 days."""
    hw.history(datastore, *({"sql": f"select 1 from {table}", "time": ago(days)} for days in (150, 1)), **HERE)


def fetch(server, sql):
    async def run():
        connection = await asyncpg.connect(server.database_url)
        try:
            return await connection.fetchval(sql)
        finally:
            await connection.close()

    return asyncio.run(run())


def test_a_star_counts_for_a_table_that_has_no_schema_and_for_its_columns_once_it_has_one(hw, me, ref, sql, connect):
    def usage():
        answer = hw.about(ref("a"), "usage")
        return answer["reads"], answer["fields"], answer["unread_fields"]

    connect("a>b")
    sql("select * from a", time=ago(3))
    assert usage() == (1, {}, [])
    hw.inventory(me, {"d.s.a": "id net"}, time=ago(2))
    assert usage() == (1, {"id": 1, "net": 1}, [])
    hw.inventory(me, {"d.s.a": "id net tax"}, time=ago(1))
    assert usage() == (1, {"id": 1, "net": 1}, ["tax"])


def test_totals_do_not_depend_on_how_history_is_cut_repeated_or_ordered(hw, me, pg):
    hw.register(me, pg)
    rng, statements, truth = random.Random(5), [], Counter()
    for session in range(12):
        schema, user = "public", f"u{session % 3}"
        for step in range(12):
            row = {"session": session, "user": user, "time": ago(2 + session % 4, step), "database": "d"}
            row |= {"id": f"{session}.{step}"} if session % 2 else {}
            if rng.random() < 0.2:
                schema = rng.choice(["public", "s"])
                statements.append(row | {"sql": f"set search_path = {schema}"})
                continue
            field, failed = rng.choice(["id", "net", "*"]), rng.random() < 0.1
            statements.append(row | {"sql": f"select {field} from a limit {rng.randrange(3)}", "failed": failed})
            keys = [user, row["time"][:10], *(("id", "net") if field == "*" else (field,))]
            truth.update((schema, key) for key in keys if not failed)
    sent = statements * 2
    rng.shuffle(sent)
    counted = sum(hw.history(me, *sent[start : start + 25])["reads"] for start in range(0, len(sent), 25))
    hw.inventory(me, {"d.public.a": "id net", "d.s.a": "id net"}, time=ago(100))
    found, total = Counter(), 0
    for schema in ("public", "s"):
        usage = hw.about(dataset(pg, f"d.{schema}.a"), "usage")
        counts = readers(usage) | usage["fields"] | {day["day"]: day["reads"] for day in usage["days"]}
        found.update({(schema, key): count for key, count in counts.items()})
        total += usage["reads"]
    assert (found, total) == (truth, counted)


def test_a_search_path_leads_to_the_first_table_that_exists_until_its_transaction_ends(hw, t, me, pg):
    hw.register(me, pg)
    hw.inventory(me, {"d.s.a": "id", "d.public.a": "id", "d.public.b": "id"}, time=ago(100))
    texts = ("begin", "set local search_path = s, public", "select id from a, b", "commit", "select * from a")
    hw.history(me, *texts, session=1, database="d", time=ago(2))
    assert [hw.about(dataset(pg, f"d.{name}"), "usage")["reads"] for name in ("s.a", "public.a", "public.b")] == [
        1,
        1,
        1,
    ]


def test_reads_through_views_count_once_for_the_fields_that_they_reach(hw, t, me, pg):
    hw.register(me, pg)
    views = {"d.s.v": "select id, net + tax as gross from d.s.a where state = 1", "d.s.w": "select * from d.s.v"}
    hw.inventory(me, {"d.s.a": "id net tax state note", "d.s.v": "id gross", "d.s.w": "id gross"}, views, time=ago(50))
    hw.history(me, "create table copy as select * from a", time=ago(9), **HERE)
    texts = ("select gross from w", "select v.id, a.id from v, a", "select * from v", "select note from copy")
    hw.history(me, *texts, time=ago(2), user="bi", **HERE)
    hw.history(me, "select note from a", time=ago(40), user="old", **HERE)
    usage = hw.about(t("a"), "usage", since=ago(30))
    assert (usage["reads"], usage["direct_reads"], usage["unread_fields"]) == (3, 1, ["note"])
    assert usage["fields"] == {"state": 3, "id": 2, "net": 2, "tax": 2}
    assert [(label(view["asset"]), view["reads"]) for view in usage["views"]] == [("d.s.v", 2), ("d.s.w", 1)]
    assert readers(hw.about(t("a"), "usage", as_of=ago(30))) == {"old": 1}

    assert "3 reads since" in command(hw, "usage", "d.s.a", "--datastore", me, "--since", ago(30)).output
    assert "read by bi (2)" in command(hw, "impact", "d.s.a", "--datastore", me).output
    assert readers(hw.about(t("a"), "impact")) == {"bi": 4}
    impact = hw.about(t("a"), "impact", field="tax")
    assert {label(item["asset"]): item["reads"] for item in impact["items"]} == {"d.s.v": 1, "d.s.w": 1, "d.s.copy": 0}


def test_a_star_counts_for_the_columns_of_its_day(hw, t, me, pg):
    hw.register(me, pg)
    for days, fields in ((30, "id old"), (11, "id old"), (10, "id new")):
        hw.inventory(me, {"d.s.a": fields}, time=ago(days))
    hw.history(me, *({"sql": "select * from a", "time": ago(days)} for days in (20, 5, 4)), **HERE)
    assert hw.about(t("a"), "usage")["fields"] == {"id": 3, "new": 2, "old": 1}


def test_nothing_of_a_reads_text_is_kept_and_it_makes_no_asset(hw, t, me, pg):
    hw.register(me, pg)
    assert (
        hw.history(me, "select id as zebra /* okapi */ from a where note = 'tapir'", time=ago(1), **HERE)["reads"] == 1
    )
    tables = "SELECT string_agg(query_to_xml('TABLE ' || tablename, true, false, '')::text, '') FROM pg_tables"
    dump = fetch(hw, f"{tables} WHERE tablename LIKE 'read\\_%'")
    stored = fetch(hw, f"SELECT string_agg(tables, '') FROM read_pattern WHERE datastore = '{me}'").decode("latin-1")
    assert me in dump and not any(word in dump + stored for word in ("zebra", "okapi", "tapir", "note"))
    assert not hw.find(t("a")) and not fetch(hw, f"SELECT count(*) FROM statement WHERE datastore = '{me}'")


def test_a_table_is_unused_only_if_nothing_downstream_is_read_or_may_be(hw, t, me, pg):
    hw.register(me, pg, database="d", history={"readers": {"exclude": ["monitor"]}})
    names = "read source replaced forgotten upstream exported dumped modelled vague tested monitored"
    tables = {f"d.s.{name}": "id" for name in names.split()}
    hw.inventory(me, tables, time=ago(200))
    hw.inventory(me, tables | {"d.s.young": "id"}, time=ago(10))
    for source, days in (("replaced", 190), ("source", 180), ("source", 2)):
        hw.history(me, f"truncate read; insert into read select id from {source}", time=ago(days), **HERE)
    hw.emit(
        event([t("upstream")], [t("forgotten")], job=me, eventTime=ago(2)),
        event([t("exported")], [dataset(f"s3://{me}", "out")], job=f"export{me}", eventTime=ago(2)),
        event([t("modelled")], [], job=f"train{me}", eventTime=ago(2)),
    )
    assert unused(hw, me) == [] and "no reads" in hw.get("/unused", datastore=me)["coverage"][0]["reason"]
    collect_reads(hw, me, "read")
    test = '/* {"app": "dbt", "node_id": "test.shop.not_null"} */ select id from tested'
    texts = (
        "create temp table mine as select * from dumped",
        test,
        {"sql": "select id from monitored", "user": "monitor"},
    )
    hw.history(me, *texts, {"sql": "select id from forgotten", "time": ago(120)}, time=ago(3), **HERE)
    hw.history(me, "select id from vague", time=ago(3), own_defaults=True)
    assert unused(hw, me, limit=2) == ["forgotten", "monitored", "replaced", "tested", "upstream"]
    answer = hw.get("/unused", datastore=me)
    (forgotten,) = (item for item in answer["items"] if label(item["asset"]) == "d.s.forgotten")
    assert ([job["name"] for job in forgotten["jobs"]], forgotten["last_read"]) == ([me], ago(120)[:10])
    assert (answer["undecided"], answer["coverage"][0]["known_since"]) == (2, ago(150)[:10])
    assert sorted(map(label, hw.items("/unused/undecided", datastore=me, limit=1))) == ["d.s.exported", "d.s.vague"]
    assert all(
        me in command(hw, "unused", "--datastore", me, "--format", form).output.split("forgotten")[1]
        for form in ("text", "csv")
    )
    assert unused(hw, me, days=130) == ["monitored", "replaced", "tested"]
    assert unused(hw, me, days=160) == []
    hw.history(me, "select id from forgotten", time=ago(1), **HERE)
    assert unused(hw, me) == ["monitored", "replaced", "tested"]


def test_a_job_uses_each_table_that_it_reads_and_feeds_nothing_from(hw, t, me, pg):
    hw.register(me, pg, database="d", schema="s")
    names = "read polled attached copied idle excluded_from scratch by_child by_parent tested"
    hw.inventory(me, {f"d.s.{name}": "id" for name in names.split()}, time=ago(200))
    collect_reads(hw, me, "read")
    script = "select id from d.s.attached; insert into d.s.idle select id from d.s.copied"
    task, recently = str(uuid.uuid4()), {"eventTime": ago(2)}
    hw.emit(
        event([t("polled")], [], job=f"{me}-old", eventTime=ago(120)),
        event([t("attached"), t("copied")], [t("idle")], job=f"{me}-mail", sql=script, **recently),
        event([t("excluded_from")], [t("scratch")], job=f"{me}-scratch", **recently),
        event([t("by_child"), t("by_parent")], [t("idle")], job=f"{me}-task", run=task, **recently),
        event([t("by_child")], [t("idle")], job=f"{me}-spark", run_facets=parent(f"{me}-task", task), **recently),
        event(
            [checked(t("tested"), unique__id=True)], [], job=f"{me}-test", sql="select id from d.s.tested", **recently
        ),
    )
    hw.write("POST", "/exclusions", {"reason": "It is scratch", "datasets": t("scratch")})
    assert unused(hw, me) == ["by_child", "copied", "idle", "polled", "tested"]
    sensor = "select max(id) from d.s.polled"
    hw.emit(event([t("read")], [], job=f"{me}-sensor", sql=sensor, **recently))
    assert unused(hw, me) == ["by_child", "copied", "idle", "tested"]


def test_the_runs_of_a_dbt_model_do_not_make_its_inputs_used(hw, me, pg, tmp_path):
    hw.register(me, pg, database="d", schema="s")
    hw.inventory(me, {"d.s.read": "id", "d.s.staged": "id", "d.s.mart": "id"}, time=ago(200))
    collect_reads(hw, me, "read")
    models = dbt.model("staged", "select id from d.s.read"), dbt.model("mart", "select id from {staged}")
    metadata = dbt.metadata("run-results", 6, generated_at=ago(2))
    results = [{"unique_id": f"model.{me}.{name}", "status": "success"} for name in ("staged", "mart")]
    run_results = {"metadata": metadata, "results": results, "args": {"which": "run"}}
    hw.load(*dbt.save(tmp_path, manifest=dbt.manifest(*models, project=me), run_results=run_results), "--datastore", me)
    assert hw.items("/runs", asset=hw.asset(dataset(pg, "d.s.mart"))["id"])
    assert unused(hw, me) == ["mart", "staged"]


def test_the_list_of_unused_tables_counts_the_used_ones_whose_inputs_may_be_hidden(hw, me, pg):
    hw.register(me, pg)
    hw.inventory(me, {"d.s.a": "id", "d.s.read": "id", "d.s.idle": "id"}, time=ago(200))
    collect_reads(hw, me, "read")
    hw.history(me, "insert into idle select (((", time=ago(2), **HERE)
    before = hw.get("/unused", datastore=me)["gaps"]
    hw.history(me, "insert into read select id from a where (((", time=ago(2), **HERE)
    assert hw.get("/unused", datastore=me)["gaps"] == before + 1
    assert "may hide" in command(hw, "unused", "--datastore", me).output


def test_a_table_that_only_audited_history_reads_is_not_unused(hw, me, pg):
    hw.register(me, pg, history={"audit": True})
    hw.inventory(me, {"d.s.a": "id", "d.s.read": "id", "d.s.idle": "id"}, time=ago(200))
    hw.history(me, "insert into read select * from a", time=ago(2), **HERE)
    collect_reads(hw, me, "read")
    assert unused(hw, me) == ["idle"]


def test_no_claim_is_made_once_reads_have_stopped_arriving(hw, me, pg):
    hw.register(me, pg)
    hw.inventory(me, {"d.s.a": "id", "d.s.b": "id"}, time=ago(400))
    hw.history(me, *({"sql": "select id from a", "time": ago(days)} for days in (300, 100)), **HERE)
    assert unused(hw, me) == [] and unused(hw, me, days=120) == ["b"]


def test_counts_survive_a_prune_and_a_rebuild_and_a_purge_leaves_what_others_sent(fresh, t, me, pg):
    server = fresh
    server.key = server.write("POST", "/keys", {"name": "root", "role": "admin"})["key"]
    server.register(me, pg)
    server.inventory(me, {"d.s.a": "id", "d.s.b": "id"}, time=ago(200))

    def send(key, *reads):
        rows = [{"sql": f"select id from {name}", "time": ago(days), "user": name} | HERE for name, days in reads]
        headers = {"Authorization": f"Bearer {key}"}
        return server.send("POST", f"/datastores/{me}/history", {"statements": rows}, headers)

    def counts():
        return [server.about(t(name), "usage")["reads"] for name in "ab"]

    def new_key(name, **more):
        return server.write("POST", "/keys", {"name": name, "role": "producer", **more})["key"]

    shared, first = [("a", 150), ("a", 100), ("a", 1)], new_key("first")
    assert send(new_key("other", scope={"datastores": ["elsewhere"]}), *shared)[0] == 403
    sent = [
        send(first, *shared, ("b", 120), ("b", 2)),
        send(new_key("second"), *shared),
        send(new_key("third"), *shared),
    ]
    assert [receipt["reads"] for _, receipt in sent] == [5, 0, 0]
    server.write("POST", "/prune", {"before": ago(50)})
    assert counts() == [3, 2] and fetch(server, "SELECT count(*) FROM read_receipt") == 4
    assert send(first, *shared)[1]["reads"] == 0
    assert server.write("POST", "/purge", {"sent_by": "first"})["reads"] == 2
    assert (counts(), unused(server, me)) == ([3, 0], ["b"])
    assert not fetch(server, "SELECT count(*) FROM read_pattern WHERE username = 'b'")
    assert server.write("POST", "/purge", {"sent_by": "second"})["reads"] == 0
    server.write("POST", "/prune", {"before": ago(40), "writes_before": ago(110)})
    assert counts() == [2, 0] and server.about(t("a"), "usage")["known_since"] == ago(100)[:10]
    assert server.write("POST", "/purge", {"publisher": f"history/{me}"})["reads"] == 2
    assert (counts(), unused(server, me), fetch(server, "SELECT count(*) FROM read_target")) == ([0, 0], [], 0)
