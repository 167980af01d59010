"""Suggestions of what to register, map or alias."""

import shlex
import subprocess

from tests.support.events import dataset, event
from tests.support.syncing import command

AWKWARD = '-it\'s $(exit 3) `x` "{y}" !*'


def suggestions(hw, me):
    return [item for item in hw.items("/suggestions", limit=1000) if me in item["namespace"]]


def paste(hw, line):
    """Have a real shell split the command into words, and run them in this process, which saves starting another."""
    script = f"headwater() {{ printf '%s\\0' \"$@\"; }}; {line}"
    words = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True).stdout.split("\0")[:-1]
    assert words == shlex.split(line)[1:]
    assert command(hw, *words).exit_code == 0


def reads(hw, namespace, *names):
    hw.emit(event([dataset(namespace, name) for name in names], []))


def test_each_kind_of_suggestion_has_a_command_that_settles_it(hw, me, pg):
    tables = [f"{me}.{me}.{name}" for name in ("a", "b", "c")]
    hw.register(f"-{me} 'x'", pg, database=me)
    reads(hw, pg, *tables, f"{me}.{me}.{AWKWARD}", "crm.s.t", f"{me}x.lone")
    reads(hw, f"postgres://{me}-pooler", *tables)
    reads(hw, f"tool {me}; $HOME", *(f"{AWKWARD}/{me}/{name}" for name in ("a", "b", "new")))
    reads(hw, f"other-{me}", f"{me}/{AWKWARD}", "unlike/anything")
    reads(hw, f"s3://{me}-lake", "x", "y")
    found = suggestions(hw, me)
    assert [(item["kind"], item["names"]) for item in found] == [
        ("namespace", 3), ("mapping", 3), ("register", 2), ("alias", 1), ("register", 1)
    ]  # fmt: skip
    assert found[1]["choices"][0]["examples"][0] == f"{AWKWARD}/{me}/a would be {me}.{me}.a"
    namespace, mapping, bucket, alias, database = (item["choices"][0]["edit"] for item in found)
    assert (namespace["datastore"], namespace["namespaces"]) == (f"-{me} 'x'", [f"postgres://{me}-pooler:5432"])
    assert (bucket["namespaces"], bucket["database"], database["database"]) == ([f"s3://{me}-lake"], None, "crm")
    assert (mapping["mapping"]["namespace"], alias["alias"]["name"]["name"]) == (f"tool {me}; $HOME", f"{me}/{AWKWARD}")
    assert hw.asset(dataset(f"postgres://{me}-pooler", tables[0]))["external"]
    assert f"    {found[1]['command']}\n" in command(hw, "suggest", "--limit", "100000").stdout
    for item in found:
        paste(hw, item["command"])
    assert suggestions(hw, me) == []
    table = hw.asset(dataset(pg, tables[0]))
    assert hw.asset(dataset(f"postgres://{me}-pooler", tables[0])) == table
    assert hw.asset(dataset(f"tool {me}; $HOME", f"{AWKWARD}/{me}/a")) == table
    assert hw.asset(dataset(f"other-{me}", f"{me}/{AWKWARD}"))["datastore"] == f"-{me} 'x'"


def test_keys_that_fit_two_datastores_get_choices_and_no_command(hw, me):
    for stage in ("prod", "test"):
        hw.register(f"{me}-{stage}", f"postgres://{me}-{stage}")
        reads(hw, f"postgres://{me}-{stage}", f"d.{me}.a", f"d.{me}.b")
    reads(hw, f"tool-{me}", f"d/{me}/a", f"d/{me}/b", f"{me}.a")
    found = suggestions(hw, me)
    assert [(item["kind"], item["command"], len(item["choices"])) for item in found] == [
        ("mapping", None, 2), ("alias", None, 2)
    ]  # fmt: skip
    assert all("ambiguous" in item["evidence"] for item in found)


def test_one_tools_keys_are_divided_between_the_datastores_that_have_them(hw, me):
    for database in ("crm", "shop"):
        hw.register(f"{me}-{database}", f"postgres://{me}-{database}")
        reads(hw, f"postgres://{me}-{database}", f"{database}.{me}.a", f"{database}.{me}.b")
        reads(hw, f"tool-{me}", f"{database}/{me}/a", f"{database}/{me}/b")
    for item in suggestions(hw, me):
        paste(hw, item["command"])
    for database in ("crm", "shop"):
        assert hw.asset(dataset(f"tool-{me}", f"{database}/{me}/a"))["datastore"] == f"{me}-{database}"


def test_a_name_without_its_database_is_mapped_within_its_own_system(hw, me, pg):
    hw.register(me, pg, database="d")
    reads(hw, pg, "d.s.a", "d.s.b", "s.a", "s.b")
    (found,) = suggestions(hw, me)
    paste(hw, found["command"])
    assert hw.asset(dataset(pg, "s.a")) == hw.asset(dataset(pg, "d.s.a"))


def test_no_mapping_is_suggested_that_would_also_claim_many_unlike_keys(hw, me, pg):
    hw.register(me, pg)
    reads(hw, pg, f"d.s.{me}_a", f"d.s.{me}_b")
    reads(hw, f"tool-{me}", f"{me}_a", f"{me}_b", *(f"{me}.{me}_{n}" for n in "xyz"))
    assert [item["kind"] for item in suggestions(hw, me)] == ["alias", "alias"]


def test_a_copy_is_not_suggested_as_the_same_dataset(hw, me, pg):
    hw.register(me, pg)
    for name in (f"d.{me}.a", f"d.{me}.b"):
        copies = [dataset(f"postgres://{me}-replica", name), dataset(f"tool-{me}", name.replace(".", "/"))]
        hw.emit(event([dataset(pg, name)], copies))
    assert [(item["kind"], item["namespace"]) for item in suggestions(hw, me)] == [
        ("register", f"postgres://{me}-replica:5432")
    ]
