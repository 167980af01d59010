"""A gap's SQL, and a remedy that fits where the gap was found."""

from tests.support.events import event

DYNAMIC = "do $$ begin execute 'insert into d.s.b select * from ' || current_setting('app.source'); end $$"


def test_a_gap_from_history_shows_its_statement_and_does_not_ask_for_the_history(hw, me, pg):
    hw.register(me, pg)
    hw.history(me, DYNAMIC)
    (gap,) = hw.items("/gaps", datastore=me, cause="dynamic_sql")
    assert "Load the query history" not in gap["remedy"] and "add its connections manually" in gap["remedy"]
    expected = {"detail": gap["detail"], "sql": [DYNAMIC], "truncated": False}
    assert hw.get(f"/gaps/{gap['id']}/sql") == expected
    hw.write("POST", "/exclusions", {"gap": gap["id"], "reason": "It is known."})
    assert hw.get(f"/gaps/{gap['id']}/sql") == expected
    assert [hw.send("GET", f"/gaps/{text}/sql")[0] for text in ("0" * 32, "x")] == [404, 404]


def test_a_gap_from_a_run_shows_the_runs_sql(hw, t, me):
    hw.emit(event([t("a")], [t("b")], job=me, sql=DYNAMIC))
    (gap,) = [one for one in hw.items("/gaps", cause="dynamic_sql") if one["source"]["name"] == me]
    assert gap["remedy"].startswith("Load the query history")
    assert hw.get(f"/gaps/{gap['id']}/sql")["sql"] == [DYNAMIC]
