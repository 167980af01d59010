"""The commands that query the graph, and the files that these commands and the API export."""

import csv
import io
import json
from html.parser import HTMLParser
from urllib.parse import quote

import pytest
from click.testing import CliRunner

from headwater.cli.main import main
from tests.support.answers import HOSTILE
from tests.support.events import at, checked, dataset, derived, event


@pytest.fixture
def run_command(hw):
    """Run a command and check its exit code. Return standard output, or standard error if the command fails."""

    def invoke(*arguments, status=0):
        hw.settle()
        result = CliRunner().invoke(main, [*map(str, arguments), "--url", hw.url], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stderr if status else result.stdout

    return invoke


@pytest.fixture
def shop(hw, t, me, pg, run_command):
    """Load a small warehouse, and return a function that runs a command with --datastore set to that warehouse."""
    hw.register(me, pg, database="d")
    hw.history(
        me,
        "create table d.s.orders as select cents / 100 as total, id from d.s.raw",
        "create table d.s.gross as select sum(total) as revenue from d.s.orders",
        "create table d.s.net as select sum(total) as revenue from d.s.orders where id > 0",
        time=at(0),
    )
    hw.emit(
        event([t("gross")], [dataset(f"s3://{me}", "report.csv")]), event([], [t("raw")], "FAIL", job="load", run=me)
    )
    return lambda *arguments, **options: run_command(*arguments, "--datastore", me, **options)


def test_impact_is_a_tree_with_tier_1_first_and_uncertain_assets_labelled(shop, me):
    assert shop("mark", "net", "--tier", 1, "--owner", "finance") == "d.s.net  tier 1  owned by finance\n"
    assert shop("impact", "raw.cents").splitlines()[:8] == [
        "d.s.raw.cents  feeds tier 1",
        "└─ d.s.orders  total  feeds tier 1",
        "   ├─ d.s.net  revenue  tier 1  owned by finance",
        "   └─ d.s.gross  revenue",
        f"      └─ s3://{me}/report.csv  perhaps: field lineage is lacking  external file",
        "",
        "4 assets downstream, 1 of tier 1, 1 uncertain.",
        "  Owners: finance",
    ]
    assert "cut short" in shop("impact", "raw", "--limit", 1)
    assert len(json.loads(shop("impact", "raw", "--field", "id", "--json"))["items"]) == 2


def test_stale_paths_are_listed_separately(hw, shop, me):
    hw.history(me, "create or replace table d.s.net as select 1 as revenue from d.s.other", time=at(5))
    current, stale = shop("impact", "orders").split("By stale paths only")
    assert "d.s.net" in stale and "d.s.net" not in current and "2 assets downstream" in current


def test_a_trace_a_comparison_and_a_root_cause_read_as_trees(shop, run_command, me):
    assert shop("trace", "gross.revenue").splitlines() == [
        "d.s.gross.revenue",
        "│ = SUM(total)",
        "└─ d.s.orders.total  aggregation  [history]",
        "   │ = cents / 100",
        "   └─ d.s.raw.cents  transformation  [history]",
        "",
        "1 root: d.s.raw.cents.",
    ]
    assert "Nothing known is upstream as of 2020-01-01" in shop("trace", "gross.revenue", "--as-of", "2020-01-01")
    compared = shop("compare", "gross.revenue", "net.revenue")
    assert compared.startswith("They part at\n└─ d.s.orders.total\n") and "d.s.orders.id → d.s.net  filter" in compared
    causes = shop("root-cause", "net")
    assert "└─ d.s.raw  failed  2 hops up" in causes
    assert run_command("impact", "--run", causes.split()[-1]) == run_command("impact", "--run", me)
    assert "4 assets downstream" in run_command("impact", "--run", me)


def test_a_trace_shows_a_formula_once_though_its_inputs_reach_it_by_different_steps(hw, shop, me):
    steps = "select id, cents * 2 as twice, tax / 2 as half from d.s.raw"
    hw.history(me, f"create table d.s.mixed as select id + twice + half as total from ({steps}) as steps")
    assert shop("trace", "mixed.total").splitlines()[1:4] == [
        "│ = id + twice + half /* twice = cents * 2 */",
        "│   /* half = tax / 2 */",
        "├─ d.s.raw.cents  transformation  [history]",
    ]


def test_coverage_sets_the_exit_code_and_lists_what_it_counts(hw, shop, run_command, me, pg):
    assert "75%" in shop("coverage", "--fail-under", 100, "--fail-under-fields", 75)
    assert "field coverage is 75%, under 80%" in shop("coverage", "--fail-under-fields", 80, status=1)
    assert "d.s.raw" in shop("coverage", "--list", "without-field-lineage")
    shop("mark", "raw", "--landing")
    shop("coverage", "--fail-under-fields", 100)
    shop("mark", "raw", "--no-landing")
    hw.inventory(me, {"d.s.alone": "id"}, complete=False)
    assert "table coverage is 80%" in shop("coverage", "--list", "unowned", "--fail-under", 81, status=1)
    empty = hw.register(f"{me}-empty", pg, database="e")
    assert "no container" in run_command("coverage", "--datastore", empty, "--fail-under", 1, status=1)
    assert "could not check" in run_command("coverage", "--datastore", f"no-{me}", "--fail-under", 1, status=3)


def test_map_rank_and_search_print_their_results(shop, run_command, me):
    assert f"s3://{me}  external  1 of 1 files get data directly" in run_command("map", me)
    assert run_command("map", me, "--between", f"s3://{me}").startswith(f"d.s.gross\n└─ s3://{me}/report.csv")
    assert run_command("map", me, "--groups").startswith("5 assets, 4 in this datastore\n")
    assert shop("rank").splitlines()[1].split()[:3] == ["4", "0", "d.s.raw"]
    assert shop("search", "--limit", 1).splitlines()[1].startswith("d.s.orders")
    assert shop("search", "cent").splitlines()[1].split()[-1] == "cents"
    assert shop("search", "cnets").startswith("Nothing matches as typed. These match 'cents'.")


def test_an_export_follows_every_page_and_loads_again(hw, run_command, me, pg, tmp_path, monkeypatch):
    monkeypatch.setattr("headwater.cli.query_runner._PAGE_SIZE", 2)
    hw.register(me, pg)
    tables = [dataset(pg, f"d.s.t{number}") for number in range(6)]
    hw.emit(*(event([tables[0]], [derived(table, y=[(tables[0], "x")])]) for table in tables[1:]))
    run_command("export", "--datastore", me, "--fields", "-o", path := tmp_path / "graph.csv")
    assert run_command("export", "--datastore", me, "--format", "mermaid").count('["') == 6
    path.write_text(path.read_text().replace(me, f"{me}-copy"))
    run_command("load", path)
    copied = hw.connections(f"{me}-copy")
    assert len(copied) == 5 and all(connection["fields"][0]["downstream"] == "y" for connection in copied.values())


def test_bad_input_says_what_to_do(shop, tmp_path):
    assert "the nearest are:\n  d.s.orders" in shop("impact", "ordres", status=1)
    assert "the nearest are total" in shop("trace", "orders.totl", status=1)
    assert "no run has the id" in shop("impact", "--run", "nothing", status=1)
    assert "either" in shop("impact", status=2)
    assert "whole asset" in shop("compare", "gross", "net.revenue", status=2)
    assert "names a field" in shop("mark", "gross", "net.revenue", "--tier", 1, status=2)
    assert "tier 1" not in shop("relationships", "gross")
    assert "cannot read 'soon'" in shop("trace", "net", "--as-of", "soon", status=2)
    assert "--format" in shop("impact", "net", "-o", tmp_path / "impact.html", status=2)
    assert "No such file" in shop("impact", "net", "-o", tmp_path / "none" / "impact.csv", status=1)


class ParsedHtml(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(attributes)

    def handle_data(self, data):
        self.text += data


def test_hostile_names_stay_text_in_every_answer(hw, run_command, me, tmp_path):
    hostile = "=1<script>\x1b[2J\n" + HOSTILE[1]
    namespace = f"kafka://{me}:9092"
    a, b = dataset(namespace, f"{hostile}-a"), dataset(namespace, f"{hostile}-{me}")
    hw.register(me, namespace)
    query = f"select '</pre>{HOSTILE[0]}' from from"
    hw.emit(
        event(
            [checked(a, **{hostile: False})], [derived(b, f=[(a, hostile)], g=[(a, hostile)])], job=hostile, sql=query
        )
    )
    hw.write("PATCH", f"/assets/{hw.asset(b)['id']}", {"owners": [hostile], "domain": hostile})
    upstream, downstream = (f"{namespace}/{topic['name']}" for topic in (a, b))
    graph_commands = [
        ("impact", upstream),
        ("trace", f"{downstream}.f"),
        ("compare", f"{downstream}.f", f"{downstream}.g"),
        ("root-cause", downstream),
        ("relationships", downstream),
        ("export", upstream, "--fields"),
        ("map", me, "--groups"),
    ]
    list_commands = [
        (*command, "--datastore", me) for command in (["rank"], ["search"], ["coverage", "--list", "containers"])
    ]
    for command in graph_commands + list_commands:
        for file_format in ("text", "json", "csv", *(("mermaid", "dot") if command in graph_commands else ())):
            text = run_command(*command, "--format", file_format)
            assert "script" in text and "\x1b" not in text, (command, file_format)
            assert file_format != "mermaid" or "<script" not in text
            if file_format == "csv":
                assert not [cell for row in csv.reader(io.StringIO(text)) for cell in row if cell.startswith("=")]
            else:
                assert '\n"]' not in text

    run_command("trace", f"{downstream}.f", "-o", tmp_path / "trace.html")
    page = ParsedHtml((tmp_path / "trace.html").read_text())
    assert HOSTILE[0] in page.text and not page.tags & {"script", "img", "link"}
    assert all(value.startswith("#asset-") for name, value in page.attributes if name in ("href", "src"))


def test_the_api_exports_the_same_files_as_the_commands_and_ignores_the_limit_of_a_list(hw, shop, t, me):
    raw, gross = (f"/assets/{hw.asset(t(name))['id']}" for name in ("raw", "gross"))
    for file_format in ("csv", "mermaid", "dot"):
        _, headers, body = hw.exchange("GET", f"{raw}/impact?format={file_format}")
        assert body.decode().splitlines() == shop("impact", "raw", "--format", file_format).splitlines()
        assert headers["Content-Disposition"].startswith("attachment")
    _, headers, body = hw.exchange("GET", f"{gross}/trace?field=revenue&format=html")
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "select cents / 100 as total" in ParsedHtml(body.decode()).text
    assert len(hw.get("/coverage/containers", datastore=me, limit=1, format="csv").splitlines()) == 1 + 4
    assert b"cut short" in hw.get(f"{raw}/impact", limit=1, format="csv").splitlines()[-1]
    assert hw.get("/coverage", datastore=me, format="csv").splitlines()[1].startswith(b"all,,4,4,0,3,")
    assert b"1 of 1 files get data directly" in hw.get(f"/datastores/{quote(me)}/map", format="mermaid")
    assert hw.send("GET", "/coverage?format=dot")[0] == 422
