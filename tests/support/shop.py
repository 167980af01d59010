"""The recorded shop warehouse, and how a graph compares with its true lineage."""

import json
from pathlib import Path

from tests.support.server import field_pairs

DATA = Path(__file__).parents[1] / "data" / "shop"
TRUTH = json.loads((DATA / "truth.json").read_text())
_CONSUMERS = ("dbt", "powerbi", "tableau")


def against_truth(server, apart_from=lambda asset: False):
    """What the graph lacks or invents. Exposures, which the truth lists apart, and BI assets are left out."""
    connections = {key: one for key, one in server.connections().items() if not any(map(apart_from, one["ends"]))}
    drawn = {key: one for key, one in connections.items() if not one["ends"][1]["namespace"].startswith(_CONSUMERS)}
    found = {
        "tables": set(drawn),
        "columns": {(f"{up}.{a}", f"{down}.{b}") for (up, down), one in drawn.items() for a, b in field_pairs(one)},
    }
    result = {}
    for kind, pairs in found.items():
        wanted = set(map(tuple, TRUTH[kind]))
        result[f"lacking {kind}"] = wanted - pairs
        result[f"invented {kind}"] = pairs - wanted - set(map(tuple, TRUTH[f"optional_{kind}"]))
    return result
