"""Build dbt's artifacts. In a node's SQL, `{a}` refers to the node named a, and is compiled as dbt would."""

import hashlib
import json
from string import Formatter

from tests.support.events import at


def model(name, sql="select 1 as x", materialized="table", kind="model", config=None, **more):
    config = {"materialized": materialized} | (config or {})
    return {"name": name, "resource_type": kind, "raw_code": sql, "config": config} | more


def source(name, **more):
    return {"name": name, "resource_type": "source", "schema": "raw", "source_name": "raw"} | more


def exposure(name, *needs, **more):
    return {"name": name, "resource_type": "exposure", "type": "dashboard", "needs": needs} | more


def data_test(assertion, subject, column):
    about = {"test_metadata": {"name": assertion, "kwargs": {"column_name": column}}, "needs": [subject]}
    return {"name": f"{assertion}_{subject}_{column}", "resource_type": "test"} | about


def metadata(kind, version, minute=0, **more):
    url = f"https://schemas.getdbt.com/dbt/{kind}/v{version}.json"
    return {"dbt_schema_version": url, "generated_at": at(minute), "invocation_id": f"run-{minute}"} | more


def manifest(*nodes, project="p", version=12, schema="s", adapter="postgres", minute=0, **sections):
    """A node with `compiled_code=None` is left uncompiled."""
    named = {"project_name": project} if version > 9 else {"project_id": hashlib.md5(project.encode()).hexdigest()}
    whole = {"metadata": metadata("manifest", version, minute, adapter_type=adapter, **named), "nodes": {}}
    by_name = {node["name"]: _placed(node, project, schema) for node in nodes}
    for node in by_name.values():
        needs = [*_references(node), *node.pop("needs", ())]
        node["depends_on"] = {"nodes": [by_name[name]["unique_id"] for name in needs]}
        if "raw_code" in node and "compiled_code" not in node:
            node["compiled_code"] = _compiled(node, by_name)
        section = {"source": "sources", "exposure": "exposures"}.get(node["resource_type"], "nodes")
        whole.setdefault(section, {})[node["unique_id"]] = node
    return whole | sections


def catalog(of, **columns):
    """Each keyword names a node of the manifest, and gives its space-separated columns."""
    whole = {"metadata": metadata("catalog", 1), "nodes": {}, "sources": {}}
    for section in ("nodes", "sources"):
        for key, node in of.get(section, {}).items():
            if listed := columns.get(node["name"]):
                whole[section][key] = {
                    "metadata": {"database": "d", "schema": node["schema"], "name": _last(node), "type": "BASE TABLE"},
                    "columns": {c: {"name": c, "type": "text", "index": i} for i, c in enumerate(listed.split())},
                }
    return whole


def run_results(project, minute, **statuses):
    results = [{"unique_id": f"test.{project}.{name}", "status": status} for name, status in statuses.items()]
    return {"metadata": metadata("run-results", 6, minute), "results": results, "args": {"which": "test"}}


def save(folder, **artifacts):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in artifacts.items():
        (folder / f"{name}.json").write_text(content if isinstance(content, str) else json.dumps(content))
    return [folder / f"{name}.json" for name in artifacts]


def _placed(node, project, schema):
    kind = node["resource_type"]
    node = {"database": "d", "schema": schema, "package_name": project} | node
    node["unique_id"] = f"{kind}.{project}.{'raw.' * (kind == 'source')}{node['name']}"
    node.setdefault("original_file_path", f"models/{node['name']}.sql")
    has_table = kind not in ("exposure", "test") and node.get("config", {}).get("materialized") != "ephemeral"
    return {"relation_name": f'"d"."{node["schema"]}"."{_last(node)}"' if has_table else None} | node


def _last(node):
    return node.get("identifier") or node.get("alias") or node["name"]


def _references(node):
    if "{%" in node.get("raw_code", ""):  # real Jinja, which comes with its own compiled_code
        return []
    return [name for _, name, _, _ in Formatter().parse(node.get("raw_code", "")) if name]


def _compiled(node, by_name):
    tables = {}
    for name in _references(node):
        tables[name] = by_name[name]["relation_name"] or f"({_compiled(by_name[name], by_name)}) __dbt__cte__{name}"
    return node["raw_code"].format(**tables)
