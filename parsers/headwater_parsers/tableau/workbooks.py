"""Draw a workbook or a data source from its file."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from urllib.parse import urlsplit
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from headwater_parsers.bi.addresses import tableau_address
from headwater_parsers.bi.drawing import Drawing, ref_of
from headwater_parsers.bi.values import Value, column_of, doubtful, merged
from headwater_parsers.claims import Field, Ref
from headwater_parsers.inputs import Publication, PublishedAsset
from headwater_parsers.tableau import content
from headwater_parsers.tableau.content import Part
from headwater_parsers.tableau.datasources import Definition, defined_in, last, read_datasource
from headwater_parsers.tableau.formulas import as_shown, uses_in

NAMESPACE = "tableau_file"  # apart from a site's, and after it in order, so that the site's name is the one shown
_PARAMETERS = "Parameters"
_INSTANCE = re.compile(r"(?:[a-z]+:)+(.+):[noq]k(?::\d+)?")


class Location(NamedTuple):
    """Where a file says that its content was published."""

    host: str
    site: str
    id: str

    def address(self, folder: str, *more: str) -> Ref:
        return tableau_address(self.host, self.site, "/".join((folder, self.id, *more)))


def location_of(element: Element, server: str = "") -> Location | None:
    if (stated := element.find("repository-location")) is None or not stated.get("id"):
        return None
    site = stated.get("site") or "".join(re.findall(r"\A/t/([^/]+)", stated.get("path", "")))
    host = _host(server) or _host(element.get("xml:base", "")) or _host(stated.get("derived-from", ""))
    return Location(host, site, stated.get("id", ""))


def datasource_asset(root: Element, title: str, project: str | None) -> PublishedAsset:
    asset, location = content.top(NAMESPACE, project, "data_source", title), location_of(root)
    return replace(asset, aliases=(location.address("datasources"),)) if location else asset


def read_tds(root: Element, title: str, project: str | None) -> Publication:
    reader = _Reader(root, {})
    asset = datasource_asset(root, title, project)
    reader.draw_datasources({root.get("name", ""): (root, asset)})
    return reader.drawing.publication()


def read_twb(root: Element, title: str, project: str | None, beside: Mapping[str, Ref]) -> Publication:
    """`beside` has the data sources that were loaded with it, by the names that they may be published under."""
    reader, location = _Reader(root, beside), location_of(root)
    workbook = content.top(NAMESPACE, project, "workbook", title)

    def member(kind: str, name: str, element: Element) -> PublishedAsset:
        if not location:
            return content.within(workbook, kind, name)
        aliases = [location.address("workbooks", f"{kind}s", name)]
        if (view := location_of(element)) and kind != "data_source":
            aliases.append(location.address("views", view.id))
        return replace(content.within(workbook, kind, name), aliases=tuple(aliases))

    sources = {one.get("name", ""): one for one in root.iterfind("datasources/datasource")}
    sources.pop(_PARAMETERS, None)
    titles = content.unique({key: one.get("caption") or key or "Data" for key, one in sources.items()})
    reader.draw_datasources({key: (one, member("data_source", titles[key], one)) for key, one in sources.items()})
    sheets = {
        name: reader.draw_sheet(sheet, member("sheet", name, sheet))
        for sheet in root.iterfind("worksheets/worksheet")
        if (name := sheet.get("name"))
    }
    boards = {one.get("name", ""): one for one in root.iterfind("dashboards/dashboard") if one.get("name")}
    for name, board in boards.items():
        # A story is a dashboard whose points capture sheets and other dashboards.
        points = [point.get("captured-sheet", "") for point in board.iter("story-point")]
        zones = (zone.get("name", "") for one in (name, *points) if one in boards for zone in boards[one].iter("zone"))
        shown = [sheets[one] for one in dict.fromkeys((*zones, *points)) if one in sheets]
        content.draw_dashboard(reader.drawing, member("dashboard", name, board), shown)
    aliases = (location.address("workbooks"),) if location else ()
    content.draw_workbook(reader.drawing, replace(workbook, aliases=aliases), sheets.values())
    return reader.drawing.publication()


class _Scope(NamedTuple):
    ref: Ref
    captions: Mapping[str, str]  # by internal name


class _Reader:
    def __init__(self, root: Element, beside: Mapping[str, Ref]) -> None:
        self.drawing = Drawing()
        self._root, self._beside = root, beside
        self._scopes: dict[str, _Scope] = {}
        holders = (
            f"datasources/datasource[@name='{_PARAMETERS}']",
            f"datasource-dependencies[@datasource='{_PARAMETERS}']",
        )
        self._parameters = {
            name: own.caption
            for path in holders
            for one in root.iterfind(path)
            for name, own in defined_in(one).items()
        }

    def draw_datasources(self, elements: Mapping[str, tuple[Element, PublishedAsset]]) -> None:
        sources = {key: read_datasource(element, self._published) for key, (element, _) in elements.items()}
        for key, source in sources.items():
            captions = content.unique({name: field.caption for name, field in source.fields.items()})
            self._scopes[key] = _Scope(ref_of(elements[key][1]), captions)
        for key, source in sources.items():
            scope = self._scopes[key]
            fields = (self._field(scope.captions[name], own, [scope]) for name, own in source.fields.items())
            keys, filters = (
                merged(column_of(scope.ref, scope.captions[n]) for n in names)
                for names in (source.keys, source.filters)
            )
            rows = merged([source.rows, keys.used("JOIN"), filters.used("FILTER")])
            content.draw_part(self.drawing, Part(elements[key][1], {one[0].name: one for one in fields}, rows))

    def draw_sheet(self, sheet: Element, asset: PublishedAsset) -> PublishedAsset:
        part = Part(asset)
        sources = (self._scopes.get(one.get("name", "")) for one in sheet.iterfind("table/view/datasources/datasource"))
        part.rows = merged(column_of(scope.ref) for scope in sources if scope)
        for used in sheet.iter("datasource-dependencies"):
            if used.get("datasource") in self._scopes:
                self._add_uses(part, sheet, used)
        return content.draw_part(self.drawing, part)

    def _add_uses(self, part: Part, sheet: Element, used: Element) -> None:
        """What a sheet takes from one data source."""
        key, defined = used.get("datasource", ""), defined_in(used)
        scope = self._scopes[key]
        # A calculation typed straight onto a shelf is in no data source.
        typed = {name: own for name, own in defined.items() if name not in scope.captions and own.formula is not None}
        scopes = [scope, _Scope(ref_of(part.asset), {name: own.caption for name, own in typed.items()})]
        instances = {last(one.get("name", "")): last(one.get("column", "")) for one in used.iter("column-instance")}

        def placed(*texts: str | None) -> Iterator[str]:
            paths = (use.path for text in texts for use in uses_in(text or ""))
            return (instances.get(path[-1], path[-1]) for path in paths if path[0] == key)

        marks = (one.get("column") for one in sheet.iterfind(".//encodings/*"))
        shelved = placed(sheet.findtext("table/rows"), sheet.findtext("table/cols"), *marks)
        rows = [part.rows, column_of(scope.ref)]
        for name in dict.fromkeys([*(instances.values() or defined), *shelved, *typed]):
            caption, value = self._found((name,), scopes)
            if caption and value:
                own = typed.get(_plain(name))
                field, value = self._field(caption, own, scopes) if own else (Field(caption), value)
                held = part.fields.get(caption)
                part.fields[caption] = field, merged([held[1], value]) if held else value
            elif name in defined and not name.endswith("(generated)"):
                rows.append(doubtful("unresolved_name", f"It shows [{name}], which its data source does not define."))
        filtered = placed(*(one.get("column") for one in sheet.iterfind("table/view/filter")))
        part.rows = merged([*rows, *(self._found((name,), scopes)[1].used("FILTER") for name in filtered)])

    def _field(self, name: str, own: Definition, scopes: list[_Scope]) -> tuple[Field, Value]:
        values = [own.value, *(self._found((one,), scopes)[1].used("TRANSFORMATION") for one in own.members)]
        for use in uses_in(own.formula or ""):
            caption, value = self._found(use.path, scopes)
            if caption is None and use.bracketed:
                value = doubtful(
                    "unresolved_name", f"{name} refers to [{use.path[-1]}], which the file does not define."
                )
            values.append(value.under(use.link))
        formula = as_shown(own.formula or "", lambda path: self._found(path, scopes)[0])
        value = merged(values).computed(name, formula) if formula else merged(values)
        return Field(name, own.type, own.description, expression=formula or None), value

    def _found(self, path: tuple[str, ...], scopes: list[_Scope]) -> tuple[str | None, Value]:
        """A field's caption and its value. A parameter has only the first, and an unknown name neither."""
        *source, name = path
        if source == [_PARAMETERS]:
            return self._parameters.get(name, name), Value()
        if source and source[0].startswith("__tableau_internal"):  # the count of a table's rows
            return name, Value()
        scopes = [self._scopes[source[0]]] if source and source[0] in self._scopes else scopes
        for spelling in (name, _plain(name)):
            for ref, captions in scopes:
                if caption := captions.get(spelling) or (spelling if spelling in captions.values() else None):
                    return caption, column_of(ref, caption)
        return self._parameters.get(name), Value()

    def _published(self, element: Element, connection: Element) -> Ref:
        server = connection.get("server", "")
        stated = location_of(element, server) or location_of(self._root, server) or Location(_host(server), "", "")
        own = location_of(element)
        location = stated._replace(id=own.id if own else connection.get("dbname", ""))
        return self._beside.get(location.id.lower()) or location.address("datasources")


def _plain(name: str) -> str:
    """The field of an instance such as `sum:Sales:qk`."""
    return match[1] if len(name) < 500 and (match := _INSTANCE.fullmatch(name)) else name


def _host(server: str) -> str:
    try:
        return urlsplit(server if "://" in server else f"//{server}").hostname or ""
    except ValueError:
        return ""
