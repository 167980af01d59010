"""What upstream has failed, has an anomaly or is late."""

from datetime import UTC, datetime, timedelta

import pytest

from headwater.backend.compute.lateness import format_duration, missed_interval
from tests.support.answers import by_name, short
from tests.support.events import at, checked, event


def reasons(answer):
    return [(name, item["distance"], item["reasons"]) for name, item in by_name(answer).items()]


def test_root_causes_come_nearest_first_in_pages_and_only_from_upstream(hw, t, connect):
    connect("a>b c>d d>a d>e")
    error = {"errorMessage": {"message": "disk full\nTraceback", "programmingLanguage": "python"}}
    hw.emit(
        event([t("b")], [t("c")], "FAIL", run_facets=error),
        event([checked(t(name), not_null__id=False) for name in "acde"], []),
    )
    answer = hw.about(t("d"), "root-cause")
    assert reasons(answer) == [("c", 1, ["failed", "anomaly"]), ("a", 3, ["anomaly"])]
    first = answer["items"][0]
    assert (first["reason"], first["run"]["state"]) == ("failed", "FAIL")
    assert first["detail"].endswith("failed: disk full. Failing checks: not_null on id.")
    assert answer["items"][1]["path"] == [hw.asset(t(name))["id"] for name in "abcd"]
    assert answer["own"]["reasons"] == ["anomaly"]
    paged = hw.items(f"/assets/{answer['asset']}/root-cause", limit=1)
    assert [short(item["asset"]) for item in paged] == ["c", "a"]


def test_a_failure_counts_even_without_datasets_until_a_run_completes(hw, t, me, connect):
    connect("b>c")
    hw.emit(event([t("a")], [t("b")], job=me), event([], [], "FAIL", job=me, minute=5))
    hw.emit(event([t("a")], [t("b")], "START", job=me, minute=7))
    assert reasons(hw.about(t("c"), "root-cause")) == [("b", 1, ["failed"])]
    hw.emit(event([t("a")], [t("b")], job=me, minute=10))
    assert reasons(hw.about(t("c"), "root-cause")) == []
    assert reasons(hw.about(t("c"), "root-cause", as_of=at(6))) == [("b", 1, ["failed"])]


def test_a_table_is_late_once_it_misses_its_usual_run(hw, t, me, connect):
    connect("b>c")
    hw.emit(*(event([t("a")], [t("b")], job=me, minute=60 * hour) for hour in range(4)))
    assert reasons(hw.about(t("c"), "root-cause", as_of=at(60 * 4 + 10))) == []
    (late,) = hw.about(t("c"), "root-cause", as_of=at(60 * 6))["items"]
    assert (late["reason"], late["detail"]) == (
        "late",
        "It is usually written every 60 minutes, and has not been for 3 hours.",
    )


def test_a_table_is_not_late_for_a_time_that_has_yet_to_come(hw, t, me, connect):
    connect("b>c")
    now = datetime.now(UTC)
    hw.emit(*(event([t("a")], [t("b")], job=me, eventTime=(now - timedelta(hours=n)).isoformat()) for n in range(4)))
    assert reasons(hw.about(t("c"), "root-cause", as_of=(now + timedelta(hours=12)).isoformat())) == []


def test_a_root_cause_behind_a_stale_connection_is_marked(hw, t, me):
    hw.emit(*(event([checked(t(name), unique=False)], [t("c")], job=me, minute=n) for n, name in enumerate("ab")))
    assert {name: item["stale"] for name, item in by_name(hw.about(t("c"), "root-cause")).items()} == {
        "a": True,
        "b": False,
    }


WEEKDAYS = [24 * day for day in range(19) if day % 7 < 5]


@pytest.mark.parametrize(
    ("hours", "now", "usual"),
    [
        ([0, 24, 48], 500, None),  # too few to tell
        ([0, 24, 48, 72], 101, None),
        ([0, 24, 48, 72], 103, "24 hours"),
        ([0, 0.001, 24, 24.001, 48, 48.001, 72, 72.001], 103, "24 hours"),  # each write reported twice
        (WEEKDAYS, WEEKDAYS[-1] + 70, None),
        (WEEKDAYS, WEEKDAYS[-1] + 80, "24 hours"),
        ([*range(10), *range(100, 110)], 112, "60 minutes"),  # a single outage is not part of the schedule
    ],
)
def test_the_usual_run_allows_for_weekends_and_forgets_an_outage(hours, now, usual):
    start = datetime(2026, 3, 2, tzinfo=UTC)
    missed = missed_interval((start + timedelta(hours=hour) for hour in hours), start + timedelta(hours=now))
    assert (missed and format_duration(missed)) == usual
