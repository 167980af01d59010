"""The app warns of an incomplete graph, and lists the work that failed."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests.server.backend.derive.test_failures import add_fault, remove_faults, sql
from tests.support.events import event


def run(coroutine):
    with ThreadPoolExecutor(1) as thread:  # Playwright holds this thread's event loop.
        thread.submit(asyncio.run, coroutine).result()


@pytest.mark.slow
def test_failed_work_can_be_retried_and_an_incomplete_graph_has_a_banner(fresh, visit, t):
    run(add_fault(fresh, "job", "true"))
    fresh.emit(event([t("a")], [t("b")], job="nightly"))
    fresh.settle()
    app = visit(fresh)
    app.open("/")
    app.link("1 failed").click()
    expect(app.page.locator("main")).to_contain_text("of job nightly")
    (first,) = fresh.items("/failed-work")
    with app.page.expect_response("**/failed-work/retry"):
        app.button("Retry all").click()
    assert [work["id"] != first["id"] for work in fresh.items("/failed-work")] == [True]
    run(remove_faults(fresh, "job"))
    app.open("/failed-work")
    app.button("Retry").click()
    expect(app.page.locator("main")).to_contain_text("No work has failed")

    run(sql(fresh, "UPDATE graph_stats SET incomplete = 'A purge is running.'"))
    app.link("Assets").click()
    expect(app.page.get_by_role("alert")).to_contain_text("A purge is running.")
    run(sql(fresh, "UPDATE graph_stats SET incomplete = NULL"))
    app.link("Headwater").click()
    expect(app.page.get_by_role("alert")).to_have_count(0)


@pytest.mark.slow
def test_the_count_of_pending_work_opens_its_list(fresh, visit, t):
    fresh.emit(event([t("a")], [t("b")]))
    fresh.settle()
    app = visit(fresh)
    app.open("/")
    run(sql(fresh, "INSERT INTO parse_queue (template, not_before) SELECT min(id), now() + '1 day' FROM template"))
    app.link("1 pending").click()
    expect(app.page.locator("tbody td")).to_have_text(["Analysing lineage and SQL", "1"])
    run(sql(fresh, "DELETE FROM parse_queue"))
    expect(app.page.locator("main")).to_contain_text("No work is pending")
