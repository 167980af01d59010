"""How Power BI's objects are named as assets."""

from urllib.parse import unquote

from headwater_parsers.claims import Ref
from headwater_parsers.inputs import PublishedAsset

NAMESPACE = "powerbi"
# A report and its model usually share a name, so each type has a folder.
_FOLDERS = {"semantic_model": "models", "report": "reports", "dashboard": "dashboards", "dataflow": "dataflows"}


def item_ref(workspace: str | None, kind: str, name: str) -> Ref:
    return Ref(NAMESPACE, "/".join(filter(None, (workspace, _FOLDERS[kind], name))))


def item(workspace: str | None, kind: str, name: str) -> PublishedAsset:
    """A file may not say which workspace it is from."""
    levels = (("workspace", workspace), (kind, name)) if workspace else ((kind, name),)
    return PublishedAsset(NAMESPACE, item_ref(workspace, kind, name).name, kind, hierarchy=levels)


def part_of(whole: Ref, name: str) -> Ref:
    """A table of a model, or an entity of a dataflow. Under an address it ignores case, as Power BI does."""
    return Ref(whole.namespace, f"{whole.name}/{name if whole.namespace == NAMESPACE else name.lower()}")


def model_named(server: str, name: str) -> Ref | None:
    """The model at an XMLA endpoint, such as powerbi://api.powerbi.com/v1.0/myorg/Finance."""
    steps = server.split("/", 5)
    is_workspace = len(steps) == 6 and steps[0].lower() == "powerbi:" and steps[5]
    return item_ref(unquote(steps[5]), "semantic_model", name) if is_workspace and name else None
