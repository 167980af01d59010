"""Draw Tableau's content, whether a file or the Metadata API described it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from headwater_parsers.bi.calculations import flatten
from headwater_parsers.bi.drawing import Drawing, all_of, ref_of
from headwater_parsers.bi.values import NOTHING, Origin, Value, column_of, merged
from headwater_parsers.claims import Field
from headwater_parsers.inputs import PublishedAsset

_FOLDERS = {"workbook": "workbooks", "data_source": "datasources", "sheet": "sheets", "dashboard": "dashboards"}


@dataclass(slots=True)
class Part:
    """A data source or a sheet. A value may use the part's other fields, by `column_of` the part itself."""

    asset: PublishedAsset
    fields: dict[str, tuple[Field, Value]] = field(default_factory=dict)
    rows: Value = NOTHING


def top(namespace: str, project: str | None, kind: str, name: str) -> PublishedAsset:
    """A workbook or a published data source, which may share a name."""
    levels = (("project", project), (kind, name)) if project else ((kind, name),)
    return PublishedAsset(namespace, "/".join(filter(None, (project, _FOLDERS[kind], name))), kind, hierarchy=levels)


def within(workbook: PublishedAsset, kind: str, name: str) -> PublishedAsset:
    path, levels = f"{workbook.name}/{_FOLDERS[kind]}/{name}", (*workbook.hierarchy, (kind, name))
    return PublishedAsset(workbook.namespace, path, kind, owners=workbook.owners, hierarchy=levels)


def unique(names: Mapping[str, str]) -> dict[str, str]:
    """The names to show, by key. Those that clash get their key."""
    counts = Counter(name.lower() for name in names.values())
    return {key: name if counts[name.lower()] == 1 or name == key else f"{name} ({key})" for key, name in names.items()}


def draw_part(drawing: Drawing, part: Part) -> PublishedAsset:
    ref = ref_of(part.asset)
    values = flatten({Origin(ref, name): value for name, (_, value) in part.fields.items()} | {Origin(ref): part.rows})
    asset = replace(part.asset, fields=tuple(one for one, _ in part.fields.values()))
    drawing.add(asset, {name: values[Origin(ref, name)] for name in part.fields}, values[Origin(ref)])
    return asset


def draw_dashboard(
    drawing: Drawing, asset: PublishedAsset, sheets: Iterable[PublishedAsset], rows: Value = NOTHING
) -> None:
    """It has the fields of its sheets."""
    fields: dict[str, Value] = {}
    for sheet in sheets:
        rows = merged([rows, column_of(ref_of(sheet))])
        for one in sheet.fields:
            fields[one.name] = merged([fields.get(one.name, NOTHING), column_of(ref_of(sheet), one.name)])
    drawing.add(replace(asset, fields=tuple(map(Field, fields))), fields, rows)


def draw_workbook(drawing: Drawing, asset: PublishedAsset, sheets: Iterable[PublishedAsset]) -> None:
    drawing.add(asset, rows=all_of(list(sheets)))
