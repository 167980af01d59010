"""Load a generated dbt manifest at two sizes, to check that the time grows linearly, and into an earlier release."""

import argparse
import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from bench.environment import RunningServer, bench_environment
from bench.release import LAST_RELEASE
from bench.report import show
from headwater.client import Client
from headwater.collect.files import load_files

COLUMNS = ("id", *(f"c{number}" for number in range(1, 12)))
# A model in the larger project may take this many times as long as one in the smaller.
MAX_TIME_PER_MODEL_RATIO = 1.5

ColumnPair = tuple[str, str, str, str]  # The upstream table and field, then the downstream table and field.


class GeneratedProject:
    """Chains of `select *` models with no catalog, so each model's columns depend on all the models before it."""

    def __init__(self, models: int, depth: int) -> None:
        self.nodes: dict[str, Any] = {}
        self.sources: dict[str, Any] = {}
        self.truth: set[ColumnPair] = set()
        for first in range(0, models, depth):
            self._chain(first // depth, min(depth, models - first))

    def manifest(self) -> dict[str, Any]:
        metadata = {
            "dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json",
            "project_name": "bench",
            "adapter_type": "postgres",
        }
        return {"metadata": metadata, "nodes": self.nodes, "sources": self.sources}

    def _chain(self, chain: int, length: int) -> None:
        source = f"raw_{chain}"
        self.sources[f"source.bench.raw.{source}"] = {"name": source, "relation_name": _relation(source)}
        self._model(_name(chain, 0), f"select {', '.join(COLUMNS)} from {_relation(source)}", source)
        for step in range(1, length):
            name, before = _name(chain, step), _name(chain, step - 1)
            if step % 5 == 0 and chain:
                other = _name(chain - 1, 0)
                sql = f"select a.* from {_relation(before)} a join {_relation(other)} b on b.id = a.id where b.c1 > 0"
                self._model(name, sql, before, other)
            else:
                self._model(name, f"with source as (select * from {_relation(before)}) select * from source", before)

    def _model(self, name: str, sql: str, copied: str, *joined: str) -> None:
        dependencies = [
            f"source.bench.raw.{upstream}" if upstream.startswith("raw") else f"model.bench.{upstream}"
            for upstream in (copied, *joined)
        ]
        self.nodes[f"model.bench.{name}"] = {
            "name": name,
            "relation_name": _relation(name),
            "raw_code": sql,
            "compiled_code": sql,
            "config": {"materialized": "table"},
            "depends_on": {"nodes": dependencies},
        }
        self.truth.update((copied, column, name, column) for column in COLUMNS)
        self.truth.update((other, column, name, "") for other in joined for column in ("id", "c1"))
        self.truth.update((copied, "id", name, "") for _ in joined)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench manifest", description=__doc__)
    parser.add_argument("--models", type=int, nargs=2, default=(500, 5000), metavar=("FEW", "MANY"))
    parser.add_argument("--depth", type=int, default=20, help="models in a chain of `select *`")
    parser.add_argument("--commit", default=LAST_RELEASE, help="the commit to compare with, or '' for none")
    options = parser.parse_args(arguments)
    few, many = options.models
    small, large = (GeneratedProject(models, options.depth) for models in options.models)
    with bench_environment() as environment:
        seconds = [_load(environment.headwater(), project, environment.folder) for project in (small, large)]
        ratio = seconds[1] / seconds[0]
        figures = {f"{models:,} models, s": duration for models, duration in zip((few, many), seconds, strict=True)}
        figures[f"ratio ({many / few:g} is linear)"] = ratio
        if options.commit:
            earlier = _load(environment.headwater_at(options.commit), large, environment.folder)
            figures[f"{options.commit}, {many:,} models, s"] = earlier
            figures[f"times as fast as {options.commit}"] = earlier / seconds[1]
    show("A dbt manifest, until its column lineage is derived", figures)
    if ratio > MAX_TIME_PER_MODEL_RATIO * many / few:
        raise SystemExit("that is worse than linear")


def _load(starting: AbstractContextManager[RunningServer], project: GeneratedProject, folder: Path) -> float:
    path = folder / "manifest.json"
    path.write_text(json.dumps(project.manifest()))
    with starting as server, Client(server.url) as client:
        client.post("/datastores", {"name": "bench", "namespaces": ["postgres://bench:5432"]})
        # Start the writer's SQL worker before timing begins, with a model that has no lineage.
        constant = {"namespace": "postgres://bench:5432", "name": "other.public.one", "definition": "select 1 as one"}
        client.put("/publications/dbt/other", {"assets": [constant]})
        client.wait_until_settled()
        started = time.perf_counter()
        outcome = load_files(client, [path])
        seconds = time.perf_counter() - started
        if not outcome.ok:
            raise SystemExit(f"the manifest was refused: {outcome.files}")
        wrong, gaps = set(_column_pairs(client)) ^ project.truth, client.get("/status")["counts"]["gaps"]
    if wrong or gaps:
        raise SystemExit(
            f"{gaps:,} gaps, and {len(wrong):,} field connections lacking or invented: {sorted(wrong)[:5]}"
        )
    return seconds


def _column_pairs(client: Client) -> Iterator[ColumnPair]:
    for page in client.pages("/connections", fields=True):
        names = {asset["id"]: asset["name"].rpartition(".")[2] for asset in page["assets"]}
        for connection in page["connections"]:
            for field in connection["fields"] or [{"upstream": "", "downstream": None}]:
                yield (
                    names[connection["upstream"]],
                    field["upstream"],
                    names[connection["downstream"]],
                    field["downstream"] or "",
                )


def _name(chain: int, step: int) -> str:
    """Return a hashed name, so that names do not reveal the dependency order."""
    return "m_" + hashlib.sha256(f"{chain} {step}".encode()).hexdigest()[:12]


def _relation(name: str) -> str:
    return f'"warehouse"."analytics"."{name}"'
