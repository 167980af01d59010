"""The SDK's own client gets short answers, with their gaps, from tools that change nothing."""

import sys

import pytest
from click.testing import CliRunner
from mcp import Client, StdioServerParameters

from headwater.cli.main import main
from headwater.mcp.tools import create_server
from tests.support.events import dataset, day, event
from tests.support.server import COMMAND, ENVIRONMENT

PG = "postgres://assistant:5432"


@pytest.fixture(scope="module")
def shop(hw):
    hw.register("shop", PG, database="d")
    tables = {"d.s.orders": "id net email", "d.s.revenue": "gross", "d.s.odd": "id", "d.s.twin": "id", "d.t.twin": "id"}
    hw.inventory("shop", tables, {"d.s.revenue": "select sum(net * 1.2) as gross from d.s.orders"}, time=day(0))
    readers = [f"create table d.s.copy_{n} as select email from d.s.orders" for n in range(30)]
    hw.history("shop", *readers, "insert into d.s.odd select id from d.s.orders", time=day(1))
    hw.history("shop", "insert into d.s.odd select (((", time=day(1))
    hw.emit(event([], [dataset(PG, "d.s.orders")], "FAIL", job="load_orders", eventTime=day(2)))
    hw.write("PATCH", f"/assets/{hw.asset(dataset(PG, 'd.s.orders'))['id']}", {"fields": {"email": {"tags": ["pii"]}}})
    hw.write("PATCH", f"/assets/{hw.asset(dataset(PG, 'd.s.revenue'))['id']}", {"tier": 1, "owners": ["finance"]})
    hw.settle()
    return hw


async def ask(client, tool, is_error=False, **arguments):
    result = await client.call_tool(tool, arguments)
    (content,) = result.content
    assert result.is_error == is_error and "\x1b" not in content.text, content.text
    return content.text


async def test_each_tool_answers_briefly_with_its_gaps_and_changes_nothing(shop):
    before = shop.get("/status"), shop.items("/audit")
    async with Client(create_server(shop.url, None)) as client:
        tools = (await client.list_tools()).tools
        assert {"search", "trace", "impact", "root_cause", "check_sql"} <= {tool.name for tool in tools}
        for tool in tools:
            assert tool.annotations.read_only_hint and "client" not in tool.input_schema["properties"], tool.name
        assert "d.s.revenue" in await ask(client, "search", words="gross")
        assert "SUM(net * 1.2)" in await ask(client, "trace", name="revenue.gross")
        assert "in the middle of the statement" in await ask(client, "describe", name="odd")
        impact = await ask(client, "impact", name="orders", max_lines=5)
        assert "tier 1" in impact and "more lines" in impact and "32 assets downstream" in impact
        assert "in the middle of the statement" in impact and len(impact.splitlines()) < 20
        causes = await ask(client, "root_cause", name="odd")
        assert "load_orders" in causes and "in the middle of the statement" in causes
        assert "d.s.copy_7.email" in await ask(client, "tagged_fields", tag="pii")
        report = await ask(client, "check_sql", sql="alter table d.s.orders drop column net")
        assert "breaks" in report and "d.s.revenue" in report and "finance" in report and "V1__" not in report
        assert "mermaid" not in report
        unread = await ask(client, "check_sql", sql="alter table d.s.orders (((")
        assert "could not check" in unread and "change.sql" not in unread
        assert "pii" in await ask(client, "tagged_fields", tag="personal")
        assert "31 fields in all" in await ask(client, "tagged_fields", tag="pii", limit=2)
        assert "d.s.orders" in await ask(client, "impact", True, name="ordres")
        assert "\n  " in await ask(client, "impact", True, name="twin")
        assert "as_of" in await ask(client, "trace", True, name="orders", as_of="soon")
    assert (shop.get("/status"), shop.items("/audit")) == before


@pytest.mark.slow
async def test_the_command_serves_on_standard_input_with_a_viewers_key(fresh, t):
    fresh.emit(event([t("a")], [t("b")]))
    fresh.settle()
    fresh.key = fresh.write("POST", "/keys", {"name": "admin", "role": "admin"})["key"]
    viewer = fresh.write("POST", "/keys", {"name": "assistant", "role": "viewer"})["key"]
    for key, is_error, expected in ((viewer, False, "d.s.b"), ("hw_wrong", True, "key")):
        env = ENVIRONMENT | {"HEADWATER_URL": fresh.url, "HEADWATER_API_KEY": key}
        async with Client(StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp"], env=env)) as client:
            assert expected in await ask(client, "impact", is_error, name="d.s.a")


def test_without_the_extra_the_command_says_what_to_install(monkeypatch):
    monkeypatch.delitem(sys.modules, "headwater.mcp.tools")
    monkeypatch.setitem(sys.modules, "mcp.server.mcpserver", None)
    assert "headwater[mcp]" in CliRunner().invoke(main, ["mcp"]).output
