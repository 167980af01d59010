"""BigQuery through Google's own client, from a stand-in into a real server."""

import json
from datetime import timedelta

import msgspec
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from headwater.collect.errors import CollectError
from headwater_parsers.warehouses.bigquery import statement
from tests.support.bigquery import TOKEN, BigQueryStandIn, error
from tests.support.events import event
from tests.support.server import field_pairs, label
from tests.support.standin import HANG_UP
from tests.support.syncing import check_setup, follow_remedies
from tests.support.vendors import ago, loopback_only, make_sync  # noqa: F401

HISTORY = "ORDER BY start_time"


@pytest.fixture
def bq(me):
    with BigQueryStandIn(me) as standin:
        standin.table("raw.orders", "id amount")
        standin.table("dw.sales", "id total")
        yield standin


@pytest.fixture
def sync(make_sync, bq, me, monkeypatch):  # noqa: F811
    monkeypatch.setenv("BQ_TOKEN", TOKEN)
    return make_sync(
        "datastores", name=me, type="bigquery", project=me, url=bq.url, token={"env": "BQ_TOKEN"}, lookback="1d"
    )


@pytest.fixture
def graph(hw, me):
    def read_graph():
        page = hw.get("/connections", datastore=me, fields="true", limit=1000)
        names = {asset["id"]: label(asset).replace(f"{me}.", "") for asset in page["assets"]}
        return {(names[item["upstream"]], names[item["downstream"]]): field_pairs(item) for item in page["connections"]}

    return read_graph


@pytest.fixture
def ref(me):
    return lambda name: {"namespace": "bigquery", "name": f"{me}.{name}"}


def fill_sales(bq, **more):
    return bq.job("INSERT", "insert dw.sales select * from raw.orders", "dw.sales", ["raw.orders", "dw.sales"], **more)


def copy(bq, target, **more):
    return bq.job("SELECT", "select id from raw.orders", target, ["raw.orders"], **more)


SALES = {("raw.orders", "dw.sales"): {("id", "id"), ("amount", "total")}}
ID = {("id", "id")}


def test_the_inventory_has_nested_fields_and_every_kind_of_definition(hw, bq, sync, graph, me, ref):
    bq.page_rows = 4
    bq.table("raw.people", "id home home.city home.zip name _PARTITIONTIME")
    bq.table("dw.cities", "city", "VIEW", f"select home.city from `{me}.raw.people`")
    bq.table(
        "dw.sums",
        "n",
        "MATERIALIZED VIEW",
        f"CREATE MATERIALIZED VIEW `{me}.dw.sums` AS select sum(total) n from dw.sales",
    )
    bq.table("raw.files", "x", "EXTERNAL", f"CREATE EXTERNAL TABLE `{me}.raw.files` OPTIONS(uris=['gs://{me}/in/*'])")
    bq.table(
        "eu.old", "id total", "SNAPSHOT", f"CREATE SNAPSHOT TABLE `{me}.eu.old` CLONE `{me}.dw.sales`", region="EU"
    )
    bq.table("_staging.kept", "x")
    bq.table(f"_script{'a' * 40}.t", "x")
    bq.routine(
        "dw.fill", "PROCEDURE", f"CREATE PROCEDURE `{me}`.dw.fill() BEGIN insert dw.sales select * from raw.orders; END"
    )
    result = sync(lineage=False)
    assert graph() == SALES | {
        ("raw.people", "dw.cities"): {("home", "city")},
        ("dw.sales", "dw.sums"): {("total", "n")},
        (f"gs://{me}/in", "raw.files"): set(),
        ("dw.sales", "eu.old"): {("id", "id"), ("total", "total")},
    }
    assert [item["name"] for item in hw.asset(ref("raw.people"))["fields"]] == [
        "id",
        "home",
        "home.city",
        "home.zip",
        "name",
    ]
    assert (result.counts["containers"], hw.asset(ref("dw.sums"))["type"]) == (8, "materialized_view")
    assert hw.get(f"/datastores/{me}")["database"] == me
    assert not hw.items("/gaps", datastore=me) and not bq.seen("JOBS")


def test_jobs_of_every_kind_give_the_true_graph(hw, bq, sync, graph, me, ref):
    bq.page_rows, bq.slow, temp = 3, True, f"_script{'b' * 40}.t"
    bq.table("raw.recent", "id", "VIEW", "select id from raw.orders")
    probed = fill_sales(bq)  # the first job shows whether the agent may use the Jobs API
    copy(bq, "dw.ids")
    copy(bq, f"_{'c' * 40}.anon1")
    copy(bq, "dw.failed", error={"reason": "invalidQuery"})
    copy(bq, "dw.unfinished", state="RUNNING")
    bq.job("SCRIPT", "create temp table t as select 1; create table dw.never as select id from raw.orders", id="s")
    moment = ago(hours=2)
    create_temp, read_temp = (
        "create temp table t as select amount * 2 a from raw.orders",
        "create table dw.twice as select a from t",
    )
    bq.job("CREATE_TABLE_AS_SELECT", read_temp, "dw.twice", [temp], id="script_10", parent="s", ended=moment)
    bq.job("CREATE_TABLE_AS_SELECT", create_temp, temp, ["raw.orders"], id="script_9", parent="s", ended=moment)
    default = {"defaultDataset": {"projectId": me, "datasetId": "raw"}}
    bare = bq.job("SELECT", "select id from recent", "dw.bare", ["raw.orders"], api=default)
    bq.job("SELECT", "with c as (select k from `their-project.d.t`) select k from c", "dw.k", ["their-project.d.t"])
    transfers = [
        bq.job("LOAD", writes="raw.orders$20260101", api={"sourceUris": [f"gs://{me}/orders/*.csv"]}),
        bq.job("COPY", writes="dw.backup", api={"sourceTables": [bq.api_table("dw.sales")]}),
        bq.job("EXTRACT", api={"sourceTable": bq.api_table("dw.sales"), "destinationUris": [f"gs://{me}/out.csv"]}),
    ]
    sync()
    assert graph() == SALES | {
        ("raw.orders", "raw.recent"): ID,
        ("raw.orders", "dw.ids"): ID,
        ("raw.orders", "dw.twice"): {("amount", "a")},
        ("raw.recent", "dw.bare"): ID,
        ("their-project.d.t", "dw.k"): {("k", "k")},
        (f"gs://{me}/orders", "raw.orders"): set(),
        ("dw.sales", "dw.backup"): set(),
        ("dw.sales", f"gs://{me}/out.csv"): set(),
    }
    assert hw.asset({"namespace": "bigquery", "name": "their-project.d.t"})["external"]
    assert not hw.items("/gaps", datastore=me)
    fetched_jobs = {job for *_, job in bq.configurations if bq.seen(f"/jobs/{job} ")}
    assert fetched_jobs == {bare, *transfers, probed}, "the Jobs API is asked only where JOBS lacks details"


def test_unreadable_sql_is_a_gap_that_the_referenced_tables_fill(hw, bq, sync, graph, me, ref):
    bq.table("dw.legacy", "id", "VIEW", f"select id from [{me}:raw.orders], [{me}:dw.sales]", legacy=True)
    bq.job("INSERT", "insert dw.sales select id one two from orders", "dw.sales", ["raw.orders"])
    bq.job("LOAD", writes="raw.orders")
    sync()
    assert graph() == {("raw.orders", "dw.sales"): set()}
    assert [gap["cause"] for gap in hw.gaps(ref("dw.legacy"))] == ["unsupported_sql"]
    assert ["from an upload" in gap["detail"] for gap in hw.gaps(ref("raw.orders"))] == [True]
    assert "parse_failure" in {gap["cause"] for gap in hw.items("/gaps", datastore=me)}


def test_shards_are_a_gap_until_they_are_folded_into_their_wildcard(hw, bq, sync, graph, me, ref):
    for day in ("20260101", "20260102"):
        bq.table(f"raw.events_{day}", "id")
        copy(bq, f"raw.events_{day}")
    bq.job("SELECT", "select * from `raw.events_*`", "dw.events", ["raw.events_*"])
    assert ['"raw.events_*"' in gap.remedy for gap in sync().gaps] == [True]
    sync(shards=["raw.events_*"])
    assert graph() == {("raw.orders", "raw.events_*"): ID, ("raw.events_*", "dw.events"): ID}
    assert not hw.asset(ref("raw.events_*"))["missing"] and not hw.items("/gaps", datastore=me)


def test_an_export_and_a_load_meet_in_the_folder_that_their_patterns_list(bq, sync, graph, me):
    bq.job("EXPORT_DATA", f"export data options (uri = 'gs://{me}/x/part-*.csv') as select id from raw.orders")
    bq.job("LOAD", writes="dw.sales", api={"sourceUris": [f"gs://{me}/x/{at}.csv" for at in range(50)]})
    sync()
    assert set(graph()) == {("raw.orders", f"gs://{me}/x"), (f"gs://{me}/x", "dw.sales")}


def test_a_sync_finds_the_source_that_an_export_of_jobs_lacked(hw, bq, sync, graph, me):
    job = bq.job("LOAD", writes="dw.sales", api={"sourceUris": [f"gs://{me}/a.csv"]})
    row = {"project_id": me, "job_id": job, "job_type": "LOAD", "destination_table": bq.api_table("dw.sales")}
    hw.history(hw.register(me, "bigquery", database=me), msgspec.to_builtins(statement(row)))
    sync()
    assert set(graph()) == {(f"gs://{me}/a.csv", "dw.sales")}


def test_a_job_that_a_run_reported_is_shown_with_that_run(hw, bq, sync, me):
    job = fill_sales(bq)
    for name, spelling in ((f"{me}-bare", job), (f"{me}-whole", f"{me}:US.{job}")):
        hw.emit(
            event([], [], job=name, run_facets={"externalQuery": {"externalQueryId": spelling, "source": "bigquery"}})
        )
    sync()
    for name in (f"{me}-bare", f"{me}-whole"):
        (run,) = hw.items("/runs", namespace="etl", job=name)
        assert [item["sql"][:15] for item in hw.get(f"/runs/{run['id']}")["statements"]] == ["insert dw.sales"]
    (connection,) = hw.get("/connections", datastore=me)["connections"]
    (evidence,) = hw.get(f"/connections/{connection['id']}")["evidence"]
    assert f"{me}-bare" in [run["job"]["name"] for run in evidence["runs"]]


def test_jobs_are_read_in_every_region_and_in_the_projects_named(bq, sync, graph, me):
    bq.table("asia.t", "id", region="asia-east1")
    copy(bq, "asia.a", region="asia-east1")
    copy(bq, "dw.b", region="eu")
    bq.job("SELECT", f"select id from `{me}.raw.orders`", "dw.c", project="runner")
    sync(regions=["region-EU"], job_projects=["runner"], billing_project="payer")
    assert {downstream for _, downstream in graph()} == {"asia.a", "dw.b", "dw.c"}
    assert all("/projects/payer/" in request.path for request in bq.seen("/queries"))


def test_a_later_sync_reads_the_overlap_and_long_jobs_and_counts_nothing_twice(bq, sync, graph):
    fill_sales(bq, ended=ago(minutes=5))
    sync()
    copy(bq, "dw.late", ended=ago(minutes=10))
    copy(bq, "dw.long", ended=ago(seconds=1), took=timedelta(hours=20))
    copy(bq, "dw.before", ended=ago(hours=3))
    counts = sync().counts
    assert (counts["statements"], counts["new_statements"]) == (3, 2)
    assert {downstream for _, downstream in graph()} == {"dw.sales", "dw.late", "dw.long"}


@pytest.mark.parametrize("reason", ["quotaExceeded", "rateLimitExceeded"])
def test_a_sync_that_meets_a_limit_resumes_after_its_last_complete_batch(bq, sync, graph, reason):
    copy(bq, "dw.first", ended=ago(hours=60))
    copy(bq, "dw.second", ended=ago(hours=30))
    bq.fail(HISTORY, error(403, reason, "Limit exceeded"), after=1)
    assert "Limit exceeded" in sync(lookback="3d", patience="0s", ok=False).errors[0]
    assert set(graph()) == {("raw.orders", "dw.first")}
    assert sync(lookback="3d").counts["statements"] == 1
    assert len(graph()) == 2


@pytest.mark.parametrize("reason", ["quotaExceeded", "rateLimitExceeded"])
def test_an_inventory_that_meets_a_limit_goes_on_where_it_stopped(bq, sync, graph, reason):
    bq.table("dw.v", "id", "VIEW", "select id from raw.orders")
    for day in (1, 2):
        bq.table(f"raw.events_2026010{day}", "id")
    bq.fail(r"\.VIEWS", error(403, reason))
    assert "the next sync goes on from here" in sync(lineage=False, patience="0s", ok=False).errors[0]
    bq.requests.clear()
    assert [gap.cause for gap in sync(lineage=False).gaps] == ["unfolded_shards"]
    assert (graph(), bq.seen(r"\.TABLES|LEFT JOIN|/datasets/")) == ({("raw.orders", "dw.v"): ID}, [])


def test_throttling_and_transient_failures_are_retried(bq, sync, graph):
    bq.page_rows = 1
    fill_sales(bq)
    copy(bq, "dw.ids")
    bq.fail("/datasets", HANG_UP)
    bq.fail("LEFT JOIN", error(403, "rateLimitExceeded"))
    bq.fail("/queries/.*pageToken", error(503, "backendError"))
    bq.fail(HISTORY, error(400, "jobBackendError"))
    sync()
    assert not bq.faults_left
    assert graph() == SALES | {("raw.orders", "dw.ids"): ID}
    first, second = bq.seen("LEFT JOIN")
    assert first.json["requestId"] == second.json["requestId"], "a repeated call starts no second job"


def test_an_inventory_that_fails_half_way_retires_nothing(hw, bq, sync, graph, ref):
    bq.table("dw.v", "id", "VIEW", "select id from raw.orders")
    sync(lineage=False)
    bq.drop("dw.v")
    bq.page_rows = 1
    bq.fail("/queries/.*pageToken", error(500, "internalError"), after=2, times=None)
    assert "tried once" in sync(lineage=False, patience="0s", ok=False).errors[0]
    assert graph() == {("raw.orders", "dw.v"): ID}
    bq.clear_faults()
    sync(lineage=False)
    assert graph() == {}


@pytest.mark.parametrize(
    ("denied", "grant", "connection_count"),
    [("JOBS", "resourceViewer", 1), ("jobs.get", "resourceViewer", 2), ("VIEWS", "metadataViewer", 2)],
)
def test_a_missing_grant_is_a_gap_that_closes_with_nothing_lost(
    hw, bq, sync, graph, me, denied, grant, connection_count
):
    bq.table("dw.v", "id", "VIEW", "select id from raw.orders")
    fill_sales(bq)
    bq.job("LOAD", writes="raw.orders", api={"sourceUris": [f"gs://{me}/a.csv"]})
    bq.denied = {denied}
    sync()
    gaps = hw.items("/gaps", datastore=me)
    assert {(gap["cause"], grant in gap["remedy"]) for gap in gaps} == {("missing_privilege", True)}
    assert len(graph()) == connection_count
    bq.denied = set()
    sync()
    assert (len(graph()), hw.items("/gaps", datastore=me)) == (3, [])


def test_one_dataset_needs_no_grant_on_the_projects_catalog(bq, sync):
    bq.denied = {"project"}
    result = sync(schema="dw", lineage=False)
    assert (result.counts["containers"], result.gaps) == (1, [])


def test_a_service_accounts_key_is_exchanged_for_a_token(bq, sync, tmp_path):
    private = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    key = {"client_email": "agent@example.com", "private_key": private.decode(), "token_uri": f"{bq.url}/token"}
    settings = {"token": None, "credentials": {"file": "key.json"}, "lineage": False}
    (tmp_path / "key.json").write_text(json.dumps(key))
    assert sync(**settings).counts["containers"] == 2
    assert len(bq.seen("POST /token")) == 1
    (tmp_path / "key.json").write_text(json.dumps(key)[:200])
    assert sync(**settings, ok=False).errors[0].endswith("key.json does not hold a service account's key, as JSON")


def test_a_wrong_token_or_project_registers_nothing(hw, sync, me, monkeypatch):
    assert "Not found: Project other" in sync(project="other", ok=False).errors[0]
    monkeypatch.setenv("BQ_TOKEN", "a-lapsed-token")
    (message,) = sync(ok=False).errors
    assert "401" in message and "a-lapsed-token" not in message
    assert hw.send("GET", f"/datastores/{me}")[0] == 404


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"token": None}, "give one of credentials"),
        ({"project": "a`b"}, "not a project's id"),
        ({"regions": ["us east"]}, "not a region"),
        ({"database": "other"}, "leave database out"),
    ],
)
def test_a_wrong_setting_is_named(sync, settings, message):
    with pytest.raises(CollectError, match=message):
        sync(**settings)


def test_an_anonymous_result_that_is_read_or_copied_leads_to_the_tables_of_its_query(hw, bq, sync, graph, me, ref):
    result = f"_{'0a' * 20}.anon{'1b' * 20}"
    copy(bq, result, ended=ago(hours=30))
    bq.job("COPY", writes="dw.copied", api={"sourceTables": [bq.api_table(result)]})
    bq.job("INSERT", f"insert dw.sales (id) select id from `{me}.{result}`", "dw.sales", [result])
    sync()
    assert set(graph()) == {("raw.orders", "dw.copied"), ("raw.orders", "dw.sales")}
    assert hw.find(ref(result)) == hw.gaps(ref("dw.sales")) == []


def test_the_check_names_each_role_that_is_lacking_and_the_documented_ones_are_enough(bq, sync, me, tmp_path):
    entry = {"name": me, "type": "bigquery", "project": me, "url": bq.url, "token": {"env": "BQ_TOKEN"}}
    fill_sales(bq)
    assert check_setup(tmp_path, entry) == []
    bq.roles = set()
    command = f"gcloud projects add-iam-policy-binding {me} --member=%s --role=roles/bigquery.%s"
    assert follow_remedies(tmp_path, entry, lambda remedy: bq.roles.add(remedy.rpartition(".")[2])) == [
        [command % ("serviceAccount:EMAIL", "jobUser")],
        [command % ("user:agent@example.com", "metadataViewer")],
        [command % ("user:agent@example.com", "resourceViewer")],
    ]


def test_linked_and_hidden_datasets_are_listed_and_kept_when_they_cannot_be_seen(hw, bq, sync, graph, me, ref):
    def missing():
        return {label(asset).removeprefix(f"{me}.") for asset in hw.items("/assets", datastore=me, missing="true")}

    bq.linked = {"shared"}
    bq.table("shared.rates", "id rate", "VIEW")
    bq.table("_work.v", "id", "VIEW", "select id from raw.orders")
    bq.table("eu.t", "id", region="EU")
    bq.resources["_work"]["fill"] = {
        "routineReference": {"projectId": me, "datasetId": "_work", "routineId": "fill"},
        "arguments": [{"name": "least"}],
        "definitionBody": "BEGIN insert dw.sales (id) select id from _work.v where id > least; END",
    }
    bq.job("SELECT", "select * from shared.rates join eu.t using (id)", "dw.sales", ["shared.rates", "eu.t"])
    sync()
    expected = {("raw.orders", "_work.v"): ID, ("_work.v", "dw.sales"): ID}
    assert (graph().items() >= expected.items(), missing(), hw.items("/gaps", datastore=me)) == (True, set(), [])
    assert [(field["name"], field["type"]) for field in hw.asset(ref("shared.rates"))["fields"]][1] == ("rate", "INT64")
    bq.unreachable = ["EU"]
    assert "could not list those in EU" in sync(lineage=False, ok=False).errors[0] and not missing()
    bq.unreachable, bq.denied = [], {"_work", "shared"}
    bq.drop("eu.t")
    del bq.locations["eu"]
    assert [gap.remedy.split()[4] for gap in sync(lineage=False).gaps] == [f"`{me}`.`_work`", f"`{me}`.`shared`"]
    assert (graph().items() >= expected.items(), missing()) == (True, {"eu.t"})


def test_descriptions_owners_tags_and_the_labels_of_jobs_are_kept(hw, bq, sync, me, ref):
    tag = "projects/p/locations/us/taxonomies/1/policyTags/2"
    labels = '[STRUCT("owner", "crm"), STRUCT("env", "prod"), STRUCT("gold", "")]'
    bq.table("raw.people", "id home home.zip", policy_tags=[tag], labels=labels, description=r'"Our \"people\".\nAll."')
    access = [
        ("OWNER", "groupByEmail", "data@example.com"),
        ("OWNER", "specialGroup", "projectOwners"),
        ("READER", "userByEmail", "ana@example.com"),
    ]
    bq.dataset_details["raw"] = {"access": [{"role": role, kind: who} for role, kind, who in access]}
    fill_sales(bq, labels={"airflow-dag": "shop"})
    sync()
    people = hw.asset(ref("raw.people"))
    assert (people["description"], people["owners"], people["tags"]) == (
        'Our "people".\nAll.',
        ["crm"],
        ["env=prod", "gold"],
    )
    assert [field["tags"] for field in people["fields"]] == [[], [], ["acme/class=secret", f"policy_tag={tag}"]]
    assert [hw.asset(ref(name))["owners"] for name in ("raw.orders", "dw.sales")] == [["data@example.com"], []]
    (connection,) = hw.get("/connections", datastore=me)["connections"]
    (evidence,) = hw.get(f"/connections/{connection['id']}")["evidence"]
    assert evidence["ran_by"] == [{"type": "airflow-dag", "name": "shop"}]


def test_a_scripts_variables_are_not_columns_even_if_the_script_failed_later(hw, bq, sync, graph, me):
    bq.table("raw.marks", "high")
    insert = "insert dw.sales select id + step, cutoff from raw.orders"
    script = "declare step int64 default 1; declare cutoff int64; set cutoff = (select max(high) from raw.marks); "
    script += f"{insert}; select error('x')"
    bq.job("SCRIPT", script, id="s", ended=ago(minutes=59), took=timedelta(minutes=5), error={"reason": "invalidQuery"})
    bq.job("INSERT", insert, "dw.sales", ["raw.orders"], parent="s")
    sync()
    assert graph() == {("raw.orders", "dw.sales"): ID, ("raw.marks", "dw.sales"): {("high", "total")}}
    assert not hw.items("/gaps", datastore=me)


def test_a_failed_script_undoes_only_the_transaction_that_was_open(bq, sync, graph):
    def run(script, *steps, **options):
        bq.job("SCRIPT", "call dw.load()", id=script, ended=ago(minutes=50), took=timedelta(minutes=20), **options)
        for number, step in enumerate(steps):
            child = {"parent": script, "ended": ago(minutes=60 - number), "session": options.get("session")}
            if step.startswith("dw."):
                bq.job("INSERT", f"insert {step} (id) select id from raw.orders", step, ["raw.orders"], **child)
            else:
                bq.job(f"{step}_TRANSACTION", f"{step} TRANSACTION", **child)

    failed = {"error": {"reason": "invalidQuery"}}
    run("a", "dw.before", "BEGIN", "dw.committed", "COMMIT", "BEGIN", "dw.undone", **failed)
    run("b", "BEGIN", "dw.in_session", session="open", **failed)
    sync()
    assert graph() == {("raw.orders", f"dw.{name}"): ID for name in ("before", "committed", "in_session")}


def test_reads_are_counted_without_the_jobs_api_or_the_agents_own(hw, bq, sync, ref):
    recent = {"ended": ago(minutes=5)}
    bq.job("SELECT", "select amount from orders", f"_{'a' * 40}.anon1", ["raw.orders"], **recent)
    bq.job("SELECT", "select id from raw.orders", None, ["raw.orders"], labels={"application": "headwater"}, **recent)
    assert sync(history={"readers": {"exclude": ["*"]}}).counts["statements"] == 0
    bq.job("SELECT", "select id from unknown", None, [], api={"defaultDataset": {"datasetId": "raw"}}, **recent)
    assert sync(history={}).counts["new_reads"] == 2
    usage = hw.about(ref("raw.orders"), "usage")
    assert (usage["fields"], usage["readers"][0]["user"]) == ({"amount": 1}, "ana@example.com")
    assert sum("/jobs/" in request.path for request in bq.requests) == 2  # each sync checks its grant with one call
