"""What real Airflow, dbt and Postgres recorded of one warehouse, against its true data flow."""

import time

from headwater.demo import EVENTS, NAMESPACES, SHOP
from tests.support.server import Server
from tests.support.shop import DATA, against_truth

EXACT = {f"{fault} {kind}": set() for fault in ("lacking", "invented") for kind in ("tables", "columns")}


def test_the_demo_is_the_true_graph_and_is_kept_apart_from_real_data(tmp_path):
    with Server("--data-dir", tmp_path, "--demo") as server:
        deadline = time.monotonic() + 120
        while "dbt-ol" not in server.output:
            assert time.monotonic() < deadline and "ERROR" not in server.output, server.output
            time.sleep(0.1)
        assert f"OPENLINEAGE_URL={server.url}" in server.output
        assert against_truth(server) == EXACT
        assert server.items("/gaps") == []
    with Server("--data-dir", tmp_path) as server:
        assert set(server.get("/status")["counts"].values()) == {0}


def test_events_before_registration_and_a_json_log_give_the_same_with_no_scratch_table(fresh):
    fresh.load(*(SHOP / name for name in EVENTS))
    fresh.register("shop", *NAMESPACES, database="shop")
    fresh.load("--datastore", "shop", DATA / "postgresql.json.gz")
    assert against_truth(fresh) == EXACT
    fresh.load("--datastore", "shop", SHOP / "views.csv", SHOP / "columns.csv")
    assert against_truth(fresh) == EXACT
    assert [asset["name"] for asset in fresh.items("/assets", missing="true")] == []
    assert [gap["detail"] for gap in fresh.items("/gaps")] == []
    assert [pair for pair, connection in fresh.connections().items() if connection["stale"]] == []
