"""A datastore's map, the paths between two, and its groups."""

import random
from itertools import combinations, pairwise
from urllib.parse import quote

import pytest

from tests.support.answers import shorts
from tests.support.events import at, checked, dataset, event


@pytest.fixture
def stores(hw, me, pg):
    """Registers a datastore for each database, and gives the address of the first."""

    def register(databases):
        names = [hw.register(f"{me}-{name}", pg, database=name) for name in databases.split()]
        return f"/datastores/{names[0]}"

    return register


def cards(side):
    return {(card["datastore"] or "-outside").rpartition("-")[2]: card for card in side}


def labels(graph):
    return {asset["name"].replace(".s.", ".") for asset in graph["assets"]}


def test_cards_count_linked_containers_and_further_ones_only_on_a_real_route(hw, me, stores, connect):
    gold = stores("gold cur raw bi")
    connect("raw.a>cur.in cur.in>cur.a cur.a>gold.a cur.b>gold.a raw.z>cur.z gold.a>bi.a gold.x>gold.y o.o>gold.a")
    connect("bi.a>gold.x gold.y>bi.b")
    near, far = hw.get(f"{gold}/map"), hw.get(f"{gold}/map", depth=9)
    assert (near["linked"], near["total"], near["holds"]) == (3, 3, "tables")
    assert {name: (card["linked"], card["total"]) for name, card in cards(near["upstream"]).items()} == {
        "cur": (2, 4),
        "bi": (2, 2),  # on both sides, so linked in either direction
        "outside": (1, 1),
    }
    raw = cards(far["upstream"])["raw"]
    assert (raw["linked"], raw["total"], raw["via"], raw["distance"], raw["capped"]) == (1, 2, [f"{me}-cur"], 2, False)
    assert list(cards(far["downstream"])) == ["bi"]
    flows = {(flow["upstream"], flow["downstream"]): flow["connections"] for flow in far["flows"]}
    assert flows[raw["id"], f"datastore:{me}-cur"] == 1 and flows[f"datastore:{me}-cur", far["id"]] == 2


def test_red_needs_one_connection_with_anomalies_at_both_ends(hw, ref, stores, connect):
    gold = stores("gold cur")
    connect("cur.a>gold.a cur.b>gold.b cur.apart>cur.other")

    def after(minute, passed, *names):
        hw.emit(event([checked(ref(name), unique=passed) for name in names], [], minute=minute))
        drawn = hw.get(f"{gold}/map")
        return drawn["upstream"][0]["anomalies"], drawn["upstream"][0]["red"], drawn["flows"][0]["red"]

    assert after(1, False, "cur.a", "gold.b", "cur.apart") == (1, False, False)
    assert after(2, False, "gold.a") == (1, True, True)
    assert after(3, True, "gold.a") == (1, False, False)


def paths_from(centre, links):
    """List every path that leaves a datastore and does not come back. A table may occur twice, to cover cycles."""
    paths = [[near, far] for near, far in links if near[0] == centre != far[0]]
    for path in paths:
        paths += ([*path, far] for near, far in links if near == path[-1] and far[0] != centre and path.count(far) < 2)
    return paths


def moves(path):
    return [(near, far) for near, far in pairwise(path) if near[0] != far[0]]


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2))])
def test_every_claim_of_a_random_map_agrees_with_a_list_of_all_paths(hw, me, ref, stores, connect, seed):
    rng, names = random.Random(seed), "abcdefg"
    stores(" ".join(names))
    tables = [f"{store}.t{number}" for store in names for number in range(3)]
    links = sorted({tuple(rng.sample(tables, 2)) for _ in range(27)})
    failing = set(rng.sample(tables, 10))
    connect(" ".join(f"{up}>{down}" for up, down in links))
    hw.emit(event([checked(ref(table), unique=False) for table in failing], []))

    def short(name):
        return name["name"].replace(".s.", ".") if isinstance(name, dict) else name[-1]

    def outwards(flow):
        return tuple(map(short, (flow["upstream"], flow["downstream"])))[:: 1 if flow["side"] == "downstream" else -1]

    furthest = 0
    for centre in names:
        route = f"/datastores/{me}-{centre}/map"
        drawn = hw.get(route, depth=99)
        paths = {"downstream": paths_from(centre, links), "upstream": paths_from(centre, [p[::-1] for p in links])}
        crossed = {side: {move for path in paths[side] for move in moves(path)} for side in paths}
        ends = {table for side in crossed.values() for move in side for table in move}
        for side, cards_ in ((side, drawn[side]) for side in paths):
            flows = {outwards(flow): flow for flow in drawn["flows"] if flow["side"] == side}
            assert flows.keys() == {(near[0], far[0]) for near, far in crossed[side]}
            for key, flow in flows.items():
                members = {move for move in crossed[side] if (move[0][0], move[1][0]) == key}
                assert (flow["connections"], flow["red"]) == (len(members), any(set(m) <= failing for m in members))
                which = {name: flow[name] for name in ("side", "upstream", "downstream")}
                listed = hw.get(f"{route}/connections", depth=99, **which)["items"]
                assert {frozenset(map(short, (one["upstream"], one["downstream"]))) for one in listed} == set(
                    map(frozenset, members)
                )
            assert {short(card["id"]) for card in cards_} == {far for _, far in flows}
            for card in cards_:
                store = short(card["id"])
                arriving = [path for path in paths[side] if path[-1][0] == store != path[-2][0]]
                direct = [path for path in arriving if len(path) == 2]
                assert card["distance"] == min(len(moves(path)) for path in arriving)
                assert card["linked_on_side"] == len({path[-1] for path in direct or arriving})
                between = {(near[0], far[0]) for path in arriving for near, far in moves(path)}
                via = [short(name) for name in card["via"]]
                assert sorted(via) == ([] if direct else sorted({far for _, far in between} - {store}))
                leads_to = set(between)
                for _ in names:
                    leads_to |= {(a, d) for a, b in leads_to for c, d in between if b == c}
                assert not any((b, a) in leads_to and (a, b) not in leads_to for a, b in combinations(via, 2))
                furthest = max(furthest, len(via))

                routes = hw.get(f"{route}/routes", depth=99, card=card["id"])
                lit = {part: {outwards(f) for f in found if f["side"] == side} for part, found in routes.items()}
                onward = (path for path in paths[side] if any(table[0] == store for table in path[:-1]))
                beyond = {(path[-2][0], path[-1][0]) for path in onward if path[-2][0] != path[-1][0]}
                assert lit == {"between": between, "beyond": beyond}
                alerts = hw.get(f"{route}/anomalies", depth=99, card=card["id"])["items"]
                assert {short(item["asset"]) for item in alerts} == {t for t in ends & failing if t[0] == store}
                assert card["anomalies"] == sum(len(item["anomalies"]) for item in alerts)
        own = hw.get(f"{route}/anomalies")["items"]
        assert {short(item["asset"]) for item in own} == {table for table in failing if table[0] == centre}
        assert drawn["anomalies"] == len(own)
    assert furthest >= 3


@pytest.mark.parametrize("seed", range(3))
def test_random_groups_and_paths_between_agree_with_a_list_of_all_paths(hw, me, stores, connect, seed):
    rng, names = random.Random(seed), "abcd"
    stores(" ".join(names))
    links = {tuple(rng.sample([f"{store}.t{n}" for store in names for n in range(6)], 2)) for _ in range(16 + 4 * seed)}
    connect(" ".join(f"{up}>{down}" for up, down in sorted(links)))

    def drawn(graph):
        short = {asset["id"]: asset["name"].replace(".s.", ".") for asset in graph["assets"]}
        pairs = {(short[one["upstream"]], short[one["downstream"]]) for one in graph["connections"]}
        assert set(short.values()) == {table for pair in pairs for table in pair}
        return frozenset(pairs)

    def arriving(first, second):
        return (p for p in paths_from(first, links) if p[-1][0] == second not in {table[0] for table in p[:-1]})

    for first, second in combinations(names, 2):
        expected = {pair for path in (*arriving(first, second), *arriving(second, first)) for pair in pairwise(path)}
        assert drawn(hw.get(f"/datastores/{me}-{first}/between/{me}-{second}")) == expected
        part = hw.get(f"/datastores/{me}-{first}/between/{me}-{second}", limit=4)
        assert drawn(part) <= expected and part["truncated"] == (drawn(part) != expected)
    for centre in names:
        lineage = {pair for pair in links if pair[0][0] == pair[1][0] == centre}
        lineage |= {pair for path in paths_from(centre, links) for pair in pairwise(path)}
        lineage |= {pair for path in paths_from(centre, [p[::-1] for p in links]) for pair in pairwise(path[::-1])}
        found = hw.items(f"/datastores/{me}-{centre}/groups", limit=2)
        assert frozenset().union(*(drawn(group["graph"]) for group in found)) == lineage
        tables = [labels(group["graph"]) for group in found]
        assert len(set().union(*tables)) == sum(map(len, tables))
        assert [group["size"] for group in found] == sorted(map(len, tables), reverse=True)


def test_a_namespace_is_told_from_a_datastore_of_the_same_name(hw, me, ref, stores):
    gold = stores("gold files")
    hw.emit(event([dataset(f"{me}-files", "drop"), ref("files.a")], [ref("gold.a")]))
    assert labels(hw.get(f"{gold}/between/{me}-files")) == {"files.a", "gold.a"}
    assert labels(hw.get(f"{gold}/between/{me}-files", namespace="true")) == {"drop", "gold.a"}
    hw.register(f"{me}-lake", f"{me}-files")
    assert labels(hw.get(f"{gold}/between/{me}-files", namespace="true")) == set()


def test_a_crowded_side_is_paged_and_the_past_has_its_own_map(hw, me, ref, stores):
    gold = stores("gold")
    for number in range(5):
        files = [dataset(f"s3://{me}-{number}", f"file{at_}") for at_ in range(number + 1)]
        hw.emit(event(files, [ref("gold.a")], minute=number))
    pages = list(hw.pages(f"{gold}/map", limit=2))
    assert [[card["linked"] for card in page["upstream"]] for page in pages] == [[5, 4], [3, 2], [1]]
    assert {(page["upstream_count"], len(page["flows"]) - len(page["upstream"])) for page in pages} == {(5, 0)}
    assert {(card["holds"], card["external"]) for card in pages[0]["upstream"]} == {("files", True)}
    assert hw.get(f"{gold}/map", as_of=at(1))["upstream_count"] == 2


def test_between_returns_the_paths_in_both_directions_and_no_side_branches(hw, me, ref, stores, connect):
    raw = stores("raw cur gold")
    connect("raw.before>raw.a raw.a>cur.a cur.a>cur.b cur.b>cur.a cur.b>gold.a gold.a>gold.after cur.a>cur.aside")
    connect("gold.back>raw.back raw.z>cur.z cur.y>gold.y")
    whole = hw.get(f"{raw}/between/{me}-gold")
    assert labels(whole) == {"raw.a", "cur.a", "cur.b", "gold.a", "gold.back", "raw.back"}
    assert (len(whole["connections"]), whole["truncated"]) == (5, False)
    truncated = hw.get(f"{raw}/between/{me}-gold", limit=5)
    assert (labels(truncated), truncated["truncated"]) == ({"raw.a", "cur.a", "cur.b", "gold.a"}, True)

    hw.emit(event([dataset(f"s3://{me}", "drop")], [ref("raw.a")]))
    assert labels(hw.get(f"{raw}/between/{quote(f's3://{me}', safe='')}")) == {"drop", "raw.a"}
    assert [hw.send("GET", f"{raw}/between/{other}")[0] for other in (f"{me}-raw", "nowhere")] == [422, 404]


def test_groups_come_largest_first_in_parts_and_around_an_asset(hw, ref, stores, connect):
    gold = stores("gold")
    connect("o.a>o.b o.b>gold.a gold.a>gold.b gold.b>o.c o.c>gold.a o.b>o.sibling gold.x>gold.y")
    groups = hw.items(f"{gold}/groups", limit=1)
    assert [(group["size"], group["own"]) for group in groups] == [(5, 2), (2, 2)]
    assert "o.sibling" not in labels(groups[0]["graph"])
    (part,) = hw.items(f"{gold}/groups", asset=hw.asset(ref("o.a"))["id"], assets_per_group=2)
    assert (part["size"], shorts(part["graph"]["assets"]), part["graph"]["truncated"]) == (5, ["a", "b"], True)
    assert len(part["graph"]["connections"]) == 1
    assert part["anchor"] != groups[0]["anchor"] and part["id"] == groups[0]["id"] != groups[1]["id"]
