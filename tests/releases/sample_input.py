"""The input of a release's recorded database. It is of every kind that is stored in a format of its own."""

from headwater_parsers.dbt.invocations import RESULTS_PRODUCER
from tests.support.events import (
    DBT,
    at,
    checked,
    dataset,
    dataset_event,
    derived,
    event,
    facets,
    job_event,
    parent,
    schema,
)

PG = "postgres://warehouse:5432"
SPARK = "https://github.com/OpenLineage/OpenLineage/tree/1.40.0/integration/spark"
_STAGING = ".spark-bigquery-spark-0a1b2c3d4e5f60718293a4b5c6d7e8f9-3f2504e0-4f89-41d3-9a0c-0305e82c3301"
_WITH_TAX = """create function with_tax(net numeric) returns numeric language sql
as $$ select net * (1 + max(rate)) from shop.public.rates $$"""


def table(name, **bodies):
    return dataset(PG, f"shop.public.{name}", **bodies)


def run_of_load(number, minute):
    output = derived(table("orders", schema=schema("id", "total")), total=[(table("raw_orders"), "amount")])
    output |= {"outputFacets": facets(outputStatistics={"rowCount": 100 + number})}
    sql = "insert into public.orders (id, total) select id, amount from public.raw_orders"
    run_options = {
        "job": "daily.load",
        "run": f"load-{number}",
        "sql": sql,
        "run_facets": parent("daily", f"daily-{number}"),
    }
    return [
        event([table("raw_orders")], [table("orders")], "START", minute=minute, **run_options),
        event([table("raw_orders")], [output], minute=minute + 1, **run_options),
    ]


def session(number, minute):
    texts = (
        "create temp table step as select id, total from orders",
        f"insert into totals (revenue) select with_tax(sum(total)) * {1 + minute // 60} from step",
        "begin",
        "insert into totals (revenue) select amount from raw_orders",
        "rollback",
        "select revenue from totals",
    )
    shared = {"database": "shop", "schema": "public", "session": f"s{number}", "user": "etl", "time": at(minute)}
    return [shared | {"sql": sql, "id": f"q{number}.{position}"} for position, sql in enumerate(texts)]


def inventory(minute, *views):
    tables = {"raw_orders": ("id", "amount", "email"), "orders": ("id", "total"), "totals": ("revenue",)}
    tables |= {"rates": ("rate",)}
    containers = [{"name": f"shop.public.{name}", **schema(*fields)} for name, fields in tables.items()]
    containers += [
        {"name": f"shop.public.{name}", "type": "view", "definition": "select id from orders where total > 100"}
        for name in views
    ]
    routines = [{"name": "shop.public.with_tax", "definition": _WITH_TAX}]
    return "PUT", "/datastores/shop/inventory", {"containers": containers, "routines": routines, "time": at(minute)}


def staged_write(minute):
    """Return the events of a Spark job that reads a dated folder, and loads BigQuery through a staging folder."""
    source, target = dataset("gs://lake", "clicks/2026-03-01"), dataset("bigquery", "acme.web.clicks")
    options = {"producer": SPARK, "run_facets": parent("spark", f"spark-{minute}")}
    save = options | {"job": "spark.save", "run": f"save-{minute}"}
    stage = options | {"job": "spark.stage", "run": f"stage-{minute}"}
    return [
        event([], [target], "START", minute=minute, **save),
        event([source], [dataset("gs://temp", _STAGING)], minute=minute + 1, **stage),
        event([], [], minute=minute + 2, **save),
    ]


def dbt_build(minute):
    """Return the failed run of one dbt model, as both dbt-ol and run_results.json report it."""
    job_type = {"processingType": "BATCH", "integration": "DBT", "jobType": "MODEL"}
    options = {"job": "shop.kpis", "minute": minute, "job_facets": {"jobType": job_type}}
    options["run_facets"] = {"dbt_run": {"invocation_id": f"build-{minute}"}}
    return [
        event([table("totals")], [table("kpis")], "FAIL", run=f"{name}-{minute}", producer=producer, **options)
        for name, producer in (("dbt-ol", DBT), ("results", RESULTS_PRODUCER))
    ]


def ingest_requests(events, statements):
    return [("POST", "/lineage/batch", events), ("POST", "/datastores/shop/history", {"statements": statements})]


def send_initial_data(server):
    """Send repeated runs and sessions and prune them, then make every kind of manual edit and setting."""
    mapping = {"namespace": "dagster", "from": "{schema}/{table}", "to": "shop.{schema}.{table}"}
    server.register("shop", PG, "postgres://10.0.0.5:5432", database="shop", mappings=[mapping])
    events = [item for number in range(6) for item in run_of_load(number, 10 * number)]
    events += [dataset_event(table("rates", documentation={"description": "Tax"}), minute) for minute in range(50, 54)]
    statements = [item for number in range(6) for item in session(number, 10 * number + 5)]
    for request in (inventory(0, "large_orders", "retired"), *ingest_requests(events, statements)):
        server.write(*request)
    server.settle()
    server.write("POST", "/prune", {"before": at(60), "writes_before": at(35)})
    assert server.send("POST", "/lineage", {"eventTime": "never"})[0] == 422
    assert server.send("POST", "/lineage", {}, {"Authorization": "Bearer unknown"})[0] == 401
    budget = {"upstream": dataset("sheets://finance", "Büdget, 2026"), "downstream": table("totals")}
    server.write("POST", "/connections", budget | {"note": "Entered monthly", "fields": [{"upstream": "Plan"}]})
    server.write("PATCH", f"/assets/{server.asset(table('totals'))['id']}", {"tier": 1, "owners": ["finance"]})
    server.write("PUT", "/datastores/shop/computed/shop.public.emails", {"sql": "select email from public.raw_orders"})
    tagged = {"fields": {"email": {"tags": ["pii"]}, "id": {"stopped_tags": {"pii": "It is a serial number."}}}}
    server.write("PATCH", f"/assets/{server.asset(table('raw_orders'))['id']}", tagged)
    alias = {"name": dataset("sheets://finance", "Rates"), "same_as": table("rates"), "reason": "Its export"}
    server.write("POST", "/aliases", alias)
    server.write("POST", "/exclusions", {"reason": "Scratch", "datasets": table("tmp_*")})
    server.write("PUT", "/datastores/shop/sync", {"started_at": at(50), "ended_at": at(51)})
    server.write("POST", "/keys", {"name": "lost", "role": "viewer"})
    server.write("DELETE", "/keys/lost")
    server.write("PUT", "/publications/catalog/parts", {"assets": [], "part": {"upload": "u", "number": 1, "of": 2}})


def repeatable_requests(minute, shown_table):
    """Return requests with every kind of input. They differ for each `minute`, and resending them stores nothing."""
    file = dataset("s3://lake", "orders", symlinks={"identifiers": [table("raw_orders") | {"type": "TABLE"}]})
    events = [
        *run_of_load(minute, minute),
        *staged_write(minute),
        *dbt_build(minute),
        event(
            [checked(table("orders"), unique__id=False)],
            [table("tmp_1")],
            job="scan",
            run=f"scan-{minute}",
            minute=minute,
        ),
        job_event([dataset("kafka://broker:9092", "orders")], [file], job="landing", minute=minute),
        dataset_event(table("orders", documentation={"description": f"As of minute {minute}"}), minute),
    ]
    broken = {"sql": f"insert into shop.public.broken select column_{minute}, (((", "time": at(minute)}
    model = table("kpis") | {"definition": "select revenue from shop.public.totals", "tags": [f"minute {minute}"]}
    shown = {"upstream": table(shown_table), "downstream": dataset("powerbi://acme", "Sales")}
    return [
        *ingest_requests(events, [*session(minute, minute), broken]),
        inventory(minute, "large_orders"),
        ("PUT", "/publications/dbt/shop", {"assets": [model], "time": at(minute)}),
        ("PUT", "/publications/bi/acme", {"connections": [shown], "time": at(minute)}),
    ]


def send_overlapping_history(server, minute):
    """Send a session again with a key that has a scope, so that each key's copy is stored."""
    scoped = {"name": "agent", "role": "producer", "scope": {"datastores": ["shop"]}}
    headers = {"Authorization": f"Bearer {server.write('POST', '/keys', scoped)['key']}"}
    statements = [row | {"user": None} for row in session(minute, minute)]
    assert server.send("POST", "/datastores/shop/history", {"statements": statements}, headers)[0] == 200


def notify(server):
    """Act as an agent that has sent the messages about every open incident."""
    server.get("/incidents")
    request = {"holder": "agent", "delay_seconds": 0, "max_age_seconds": 10**9}
    sent = server.write("POST", "/notifications/owners", request)["items"]
    server.write("PUT", "/notifications/owners", {"holder": "agent", "sent": sent, "release": True})
