"""Blast radii, and the `feeds_tier_1` flag."""

import random

import pytest

from headwater.backend.query import downstream_counts as counting
from headwater.backend.query.downstream_counts import MarkedGraph, corrected_counts, downstream_counts
from tests.support.answers import short, shorts


def all_downstream(start, pairs):
    found, waiting = set(), [start]
    for asset in waiting:
        waiting += (new := {down for up, down in pairs if up == asset} - found)
        found |= new
    return found


def marked_graph(pairs, marked):
    upstreams, downstreams = {}, {}
    for up, down in sorted(pairs):
        upstreams.setdefault(down, []).append(up)
        downstreams.setdefault(up, []).append(down)
    return MarkedGraph(upstreams, downstreams, marked)


def true_counts(pairs, marked):
    reach = {up: all_downstream(up, pairs) - {up} for up, _ in pairs}
    return {asset: (len(others), len(others & marked)) for asset, others in reach.items()}


@pytest.mark.parametrize("block", [3, 8192])
def test_counting_all_at_once_agrees_with_a_walk_from_each(block):
    for seed in range(40):
        dice = random.Random(seed)
        pairs = {tuple(dice.sample(range(25), 2)) for _ in range(5 + seed)}
        marked = frozenset(dice.sample(range(25), 6))
        assert downstream_counts(marked_graph(pairs, marked), block) == true_counts(pairs, marked)


@pytest.mark.parametrize("pass_cost", [0.1, 1, 100])  # These make each of the three ways the cheapest.
def test_corrected_counts_agree_with_a_walk_from_each(monkeypatch, pass_cost):
    monkeypatch.setattr(counting, "_PASS_COST", pass_cost)
    dice, pairs, marked, counts = random.Random(1), set(), set(), {}
    for _ in range(300):
        old = marked_graph(pairs, marked)
        toggled = {tuple(dice.sample(range(20), 2)) for _ in range(dice.randrange(3))}
        toggled.update(dice.sample(sorted(pairs), len(pairs) // 20 * dice.randrange(4)))
        pairs, marked = pairs ^ toggled, marked ^ set(dice.sample(range(20), dice.choice([0, 0, 1])))
        counts = corrected_counts(counts, old, marked_graph(pairs, marked), {down for _, down in toggled})
        assert counts == true_counts(pairs, marked)


def test_assets_are_ranked_by_all_that_is_downstream_or_by_tier_1(hw, me, sql, connect, mark):
    connect("a>b a>c b>d c>d d>other.e x>y")
    mark("y", tier=1)
    mark("a", owners=["ops"])

    def ranking(**query):
        return [(short(i["asset"]), i["downstream"], i["tier_1"]) for i in hw.items("/ranking", datastore=me, **query)]

    assert ranking(limit=2) == ranking() and ranking()[0] == ("a", 4, 0)
    assert sorted(ranking()[1:]) == [("b", 2, 0), ("c", 2, 0), ("d", 1, 0), ("x", 1, 1)]
    assert ranking(sort="tier_1")[:2] == [("x", 1, 1), ("a", 4, 0)]
    assert ranking(unowned=True) == ranking()[1:]


@pytest.mark.slow
def test_whatever_feeds_tier_1_shows_it_as_tiers_and_connections_come_and_go(hw, pg, ref, mark):
    dice, names = random.Random(7), "abcdefg"
    drawn, important, seen = {}, set(), set()

    def toggle(up, down):
        if (up, down) in drawn:
            hw.write("DELETE", f"/connections/{drawn.pop((up, down))}")
        else:
            drawn[up, down] = hw.write("POST", "/connections", {"upstream": ref(up), "downstream": ref(down)})["id"]

    for name in names:
        toggle("root", name)
    for _ in range(40):
        removable = [pair for pair in drawn if pair[0] != "root"]
        if (roll := dice.random()) < 0.25:
            name = dice.choice(sorted(important) or names)
            important ^= {name}
            mark(name, tier=1 if name in important else 2)
        else:
            toggle(*(dice.choice(removable) if roll < 0.5 and removable else dice.sample(names, 2)))
        expected = {name for name in (*names, "root") if all_downstream(name, drawn) & important}
        assert set(shorts(hw.items("/assets", namespace=pg, feeds_tier_1=True))) == expected
        seen.add(frozenset(expected))
    assert len(seen) > 4


@pytest.mark.slow
def test_a_cycle_does_not_keep_feeds_tier_1_set_and_a_merge_carries_it_over(hw, ref, pg, me, connect, mark):
    connect("a>b b>a")
    db = hw.write("POST", "/connections", {"upstream": ref("b"), "downstream": ref("gold")})
    mark("gold", tier=1)
    assert hw.asset(ref("a"))["feeds_tier_1"]
    hw.write("DELETE", f"/connections/{db['id']}")
    assert not hw.asset(ref("a"))["feeds_tier_1"]
    twin = ref("b") | {"namespace": f"postgres://{me}-twin:5432"}
    hw.write("POST", "/connections", {"upstream": twin, "downstream": ref("gold")})
    hw.register(me, pg, twin["namespace"])
    assert hw.asset(ref("a"))["feeds_tier_1"]
