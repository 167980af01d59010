"""The demo: a small warehouse as real Airflow, dbt and Postgres recorded it, loaded through the real routes."""

from pathlib import Path
from urllib.parse import urlencode

from headwater.client import Client
from headwater.loading import load_files

SHOP = Path(__file__).parent / "shop"
NAMESPACES = ("postgres://localhost:55441", "postgres://127.0.0.1:55441")
EVENTS = ("airflow.jsonl.gz", "dbt.jsonl.gz", "dbt-structured.jsonl.gz")
WAREHOUSE = ("postgresql.csv.gz", "columns.csv", "views.csv")
DBT = ("manifest.json.gz", "catalog.json.gz")


def load_demo(client: Client, url: str) -> str:
    """Loading it again changes nothing. Gives a few lines on what there is to see."""
    if not any(datastore["name"] == "shop" for datastore in client.items("/datastores")):
        client.post("/datastores", {"name": "shop", "namespaces": NAMESPACES, "database": "shop"})
    load_files(client, [SHOP / name for name in (*EVENTS, *WAREHOUSE, *DBT)], datastore="shop")
    counts = client.wait_until_settled()["counts"]
    (report,) = client.get("/assets", namespace=NAMESPACES[0], name="shop.reports.daily_revenue")["items"]
    question = urlencode({"field": "revenue", "direction": "upstream", "depth": 9})
    return (
        f"The demo warehouse has {counts['assets']} assets and {counts['connections']} connections. "
        "It is kept apart from real data, as is anything sent to this server.\n"
        "Where does the daily revenue come from?\n\n"
        f"    curl '{url}/api/v1/assets/{report['id']}/graph?{question}'\n"
    )
