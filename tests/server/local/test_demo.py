"""The demo's shop matches its true lineage, and its generated warehouse shows each feature that it should."""

import time

import pytest

from headwater.client import Client
from headwater.local.demo import SHOP_EVENT_FILES, SHOP_FOLDER, SHOP_NAMESPACES, load_demo
from headwater.local.demo.warehouse.models import models
from headwater.local.demo.warehouse.tables import SNOWFLAKE, source_tables
from headwater.local.postgres import running_url
from tests.support.server import Server, field_pairs, label, sources
from tests.support.shop import DATA, against_truth

EXACT = {f"{fault} {kind}": set() for fault in ("lacking", "invented") for kind in ("tables", "columns")}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("demo")


@pytest.fixture(scope="module")
def demo(folder):
    with Server("--data-dir", folder, "--demo") as server:
        deadline = time.monotonic() + 120
        while "dbt-ol" not in server.output:
            assert time.monotonic() < deadline and "ERROR" not in server.output, server.output
            time.sleep(0.1)
        yield server


@pytest.fixture(scope="module")
def connections(demo):
    return demo.connections()


def test_the_shops_graph_matches_its_true_lineage(demo, connections):
    assert f"OPENLINEAGE_URL={demo.url}" in demo.output
    assert against_truth(demo, apart_from=_is_in_warehouse) == EXACT
    assert demo.items("/gaps", datastore="shop") == []


def _is_in_warehouse(asset):
    return asset["namespace"] == SNOWFLAKE


def test_the_demo_is_kept_apart_from_real_data(demo, folder):
    with Server(database_url=running_url(folder)) as server:
        assert set(server.get("/status")["counts"].values()) == {0}


def test_the_warehouse_has_400_tables_and_each_model_is_traced_to_its_inputs_field_by_field(demo, connections):
    tables = [asset for asset in demo.items("/assets", external="false", limit=1000) if _is_in_warehouse(asset)]
    assert len([table for table in tables if not table["missing"]]) == 400
    assert {table["datastore"] for table in tables} == {"bronze", "silver", "gold", "legacy", "quality"}
    assert {table["tier"] for table in tables} == {1, 2, 3, None}
    assert {bool(table["owners"]) for table in tables} == {True, False}
    for model in models(list(source_tables())).values():
        incoming = {up: connection for (up, down), connection in connections.items() if down == model.name}
        assert incoming.keys() == {upstream.name for upstream in model.inputs}
        fed = {field for connection in incoming.values() for _, field in field_pairs(connection)}
        assert model.language == "python" or fed >= set(model.columns), model.name


def test_the_warehouse_shows_every_kind_of_evidence_flag_and_gap(demo, connections):
    kinds = set().union(
        *(sources(connection) for connection in connections.values() if any(map(_is_in_warehouse, connection["ends"])))
    )
    assert kinds == {"openlineage", "scan", "history", "view", "dbt", "catalog", "manual"}
    assert [pair for pair, connection in connections.items() if connection["stale"]] == [
        ("bronze.storefront.orders", "legacy.finance.board_pack")
    ]
    assert [down for (_, down), connection in connections.items() if not connection["confirmed"]] == [
        "crm.churn_alerts"
    ]
    assert connections["gold.marts.customer_360", "s3://ml-features/product_features"]["inferred"]
    assert connections["finance/sales targets", "legacy.finance.targets"]["ends"][0]["external"]
    assert [label(asset) for asset in demo.items("/assets", missing="true")] == ["legacy.finance.orders_2019"]
    causes = sorted(gap["cause"] for gap in demo.items("/gaps"))
    assert causes == ["dynamic_sql", "missing_field", "unknown_schema", "unsupported_language"]


def test_one_flow_is_red_and_the_root_causes_are_a_failure_a_late_table_and_anomalies(demo):
    silver = demo.get("/datastores/silver/map")
    cards = {card["datastore"]: card["red"] for card in (*silver["upstream"], *silver["downstream"])}
    assert cards == {"bronze": True, "gold": False, "legacy": False, "quality": False}
    assert demo.get("/datastores/quality")["kind"] == "enrichment"
    causes = demo.about({"namespace": SNOWFLAKE, "name": "gold.marts.marketing_return"}, "root-cause")["items"]
    assert {label(cause["asset"]): cause["reason"] for cause in causes} == {
        "bronze.payments.refunds": "failed",
        "bronze.marketing.ad_costs": "late",
        "bronze.storefront.customers": "anomaly",
        "silver.storefront.stg_customers": "anomaly",
        "gold.sales.fct_orders": "anomaly",
    }


def test_there_is_an_incident_for_each_reason_and_root_cause_names_the_recent_changes(demo):
    incidents = [item for item in demo.items("/incidents", state="open") if _is_in_warehouse(item["asset"])]
    assert {(item["reason"], label(item["asset"])) for item in incidents if item["reason"] != "anomaly"} == {
        ("failed", "bronze.payments.refunds"),
        ("late", "bronze.marketing.ad_costs"),
        ("missing_field", "legacy.finance.targets"),
    }
    assert sum(item["reason"] == "anomaly" for item in incidents) == 4
    (failure,) = (item for item in incidents if item["reason"] == "failed")
    assert "gold.marts.daily_revenue" in map(label, failure["tier_1"])
    revenue = {"namespace": failure["asset"]["namespace"], "name": "GOLD.MARTS.DAILY_REVENUE"}
    changes = demo.about(revenue, "root-cause")["changes"]
    assert [(c["field"], c["change"]) for c in changes] == [("NET_AMOUNT", "formula"), ("REFUND_CENTS", "retyped")]


def test_personal_data_is_followed_out_of_the_warehouse_and_stopped_at_a_hash(demo):
    answer = demo.get("/fields", tag="pii", limit=1000)
    fields = {(item["asset"]["name"], item["name"]) for item in answer["items"]}
    assert {("GOLD.MARTS.CUSTOMER_360", "EMAIL"), ("audiences", "EMAIL")} < fields
    assert "hashed-audiences" not in {name for name, _ in fields}
    assert [stop["name"] for stop in answer["stops"]] == ["EMAIL_HASH"]
    assert "GOLD.MARTS.CHURN_SCORES" in {holder["asset"]["name"] for holder in answer["possible"]}


def test_the_demo_has_readers_and_a_table_that_is_written_but_unused(demo):
    revenue = demo.get("/lookup", name="GOLD.MARTS.DAILY_REVENUE")["asset"]["id"]
    for route in ("usage", "impact"):
        assert demo.get(f"/assets/{revenue}/{route}")["readers"][0]["user"] == "BI_SERVICE"
    jobs = {item["asset"]["name"]: item["jobs"] for item in demo.items("/unused", datastore="legacy")}
    assert [job["user"] for job in jobs["LEGACY.FINANCE.COMMISSIONS"]] == ["FINANCE_ETL"]


def test_loading_again_changes_nothing(demo, connections):
    before = demo.get("/status"), demo.items("/audit"), demo.items("/datastores")
    with Client(demo.url) as client:
        assert load_demo(client, demo.url) in demo.output
    assert (demo.get("/status"), demo.items("/audit"), demo.items("/datastores")) == before
    assert demo.connections() == connections


@pytest.mark.slow
def test_events_before_registration_and_a_json_log_give_the_same_with_no_scratch_table(fresh):
    fresh.load(*(SHOP_FOLDER / name for name in SHOP_EVENT_FILES))
    fresh.register("shop", *SHOP_NAMESPACES, database="shop")
    fresh.load("--datastore", "shop", DATA / "postgresql.json.gz")
    assert against_truth(fresh) == EXACT
    fresh.load("--datastore", "shop", SHOP_FOLDER / "views.csv", SHOP_FOLDER / "columns.csv")
    assert against_truth(fresh) == EXACT
    assert [asset["name"] for asset in fresh.items("/assets", missing="true")] == []
    assert [gap["detail"] for gap in fresh.items("/gaps")] == []
    assert [pair for pair, connection in fresh.connections().items() if connection["stale"]] == []
