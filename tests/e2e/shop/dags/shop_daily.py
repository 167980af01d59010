"""The shop's daily pipeline. The environment says where its warehouse and its dbt project are."""

import os
from datetime import UTC, datetime, timedelta

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, Asset


def sql(task_id, text, **kw):
    return SQLExecuteQueryOperator(task_id=task_id, conn_id="shop", sql=text, **kw)


def declare_only():
    """Moves no data: the task only declares its inlets and outlets."""


def fail_first_try(ti):
    if ti.try_number == 1:
        raise RuntimeError("partner feed not ready")


with DAG(
    "shop_daily",
    start_date=datetime(2024, 3, 1, tzinfo=UTC),
    schedule=None,
    tags=["shop", "daily"],
    description="Load raw tables, run dbt, build reports",
    default_args={"owner": "data-eng", "retry_delay": timedelta(seconds=2)},
):
    wait_for_feed = PythonOperator(task_id="wait_for_feed", python_callable=fail_first_try, retries=1)

    loads = [
        sql(
            "load_customers",
            """
            INSERT INTO raw.customers (id, email, first_name, last_name, country_code, updated_at)
            SELECT customer_id::int, lower(email), first_name, last_name, upper(country), modified::timestamp
            FROM landing.customers
            ON CONFLICT (id) DO UPDATE SET email = EXCLUDED.email, country_code = EXCLUDED.country_code,
                updated_at = EXCLUDED.updated_at""",
        ),
        sql(
            "load_orders",
            """
            INSERT INTO raw.orders (id, customer_id, status, ordered_at, loaded_at)
            SELECT CAST(l.order_no AS int) AS id, CAST(l.customer_id AS int) AS customer_id,
                   lower(l.status) AS status, CAST(l.order_ts AS timestamp) AS ordered_at, now() AS loaded_at
            FROM landing.orders l
            WHERE NOT EXISTS (SELECT 1 FROM raw.orders r WHERE r.id = CAST(l.order_no AS int))""",
        ),
        sql(
            "load_order_items",
            """
            CREATE TEMP TABLE tmp_stage AS
                SELECT DISTINCT order_no::int AS order_id, sku, qty::int AS quantity,
                    price_cents::int AS unit_price_cents
                FROM landing.order_items;
            DELETE FROM raw.order_items WHERE order_id IN (SELECT order_id FROM tmp_stage);
            INSERT INTO raw.order_items (order_id, sku, quantity, unit_price_cents)
                SELECT order_id, sku, quantity, unit_price_cents FROM tmp_stage;""",
        ),
        sql(
            "load_products",
            """
            MERGE INTO raw.products p USING landing.products l ON p.sku = l.sku
            WHEN MATCHED THEN UPDATE SET name = l.title, category = l.category, cost_cents = l.cost_cents::int
            WHEN NOT MATCHED THEN INSERT (sku, name, category, cost_cents)
                VALUES (l.sku, l.title, l.category, l.cost_cents::int)""",
        ),
        sql(
            "load_payments",
            [
                "TRUNCATE raw.payments",
                "INSERT INTO raw.payments "
                "SELECT payment_ref::int, order_no::int, method, cents::int FROM landing.payments",
            ],
            retries=1,
        ),
    ]

    dbt_build = BashOperator(
        task_id="dbt_build",
        cwd=os.environ["SHOP_DBT_PROJECT"],
        # exit 1 is the test that fails on purpose
        bash_command='PATH="$SHOP_DBT_BIN:$PATH" OPENLINEAGE_URL="$SHOP_LINEAGE_URL" '
        'OPENLINEAGE_API_KEY="$SHOP_LINEAGE_KEY" dbt-ol build || test $? -eq 1',
    )

    daily_revenue = sql(
        "report_daily_revenue",
        """
        DELETE FROM reports.daily_revenue;
        INSERT INTO reports.daily_revenue (day, orders, revenue)
        SELECT order_date AS day, count(order_id) AS orders, sum(order_total) AS revenue
        FROM analytics.fct_orders GROUP BY order_date;""",
    )
    top_customers = sql(
        "report_top_customers",
        """
        CREATE TEMP TABLE tmp_stage AS
            SELECT customer_id, full_name, lifetime_value, rank() OVER (ORDER BY lifetime_value DESC) AS rnk
            FROM analytics_marts.customers;
        TRUNCATE reports.top_customers;
        INSERT INTO reports.top_customers (customer_id, full_name, lifetime_value, value_rank)
            SELECT customer_id, full_name, lifetime_value, rnk FROM tmp_stage WHERE rnk <= 10;
        DROP TABLE tmp_stage;""",
        split_statements=True,
    )
    product_margin = sql(
        "report_product_margin",
        """
        MERGE INTO reports.product_margin m
        USING (SELECT sku, revenue, revenue - cost AS margin FROM analytics.product_sales) s ON m.sku = s.sku
        WHEN MATCHED THEN UPDATE SET revenue = s.revenue, margin = s.margin
        WHEN NOT MATCHED THEN INSERT (sku, revenue, margin) VALUES (s.sku, s.revenue, s.margin)""",
    )

    export_revenue = PythonOperator(
        task_id="export_revenue",
        python_callable=declare_only,
        inlets=[
            Asset("s3://shop-lake/reference/fx_rates.csv"),
            Asset(f"postgres://localhost:{os.environ['SHOP_PORT']}/shop/reports/daily_revenue"),
        ],
        outlets=[Asset("s3://shop-exports/finance/daily_revenue.parquet")],
    )

    wait_for_feed >> loads >> dbt_build >> [daily_revenue, top_customers, product_margin]
    daily_revenue >> export_revenue
