"""Make the two revisions of the views that some changed files define."""

import os
from collections.abc import Sequence
from pathlib import Path

from headwater.check.production import Asset, Production
from headwater.check.sources import text_of
from headwater.check.verdict import CannotCheck
from headwater.client import ServerError
from headwater_parsers.changes.comparison import Unchecked
from headwater_parsers.changes.revision import Definition, Revision
from headwater_parsers.changes.views import ViewFile, definition_of, read_views
from headwater_parsers.platforms import platform_of


def view_revisions(
    paths: Sequence[Path], base: Path | None, production: Production, datastore: str | None
) -> tuple[Revision, Revision, list[Unchecked]]:
    """A path that does not exist is a deleted file. `base` is a checkout of the base branch, with the same paths."""
    if base and not base.is_dir():
        raise CannotCheck(str(base), "with SQL files, --base is the folder of a checkout of the base branch")
    dialect = _dialect(production, datastore)
    unchecked: list[Unchecked] = []
    earlier: dict[Asset, str | None] = {}
    later: dict[Asset, str | None] = {}

    def tracked(path: Path, file: ViewFile, *, must_be: bool) -> dict[Asset, str | None]:
        found = {}
        for name, sql in file.views.items():
            try:
                if view := production.look_up(name, datastore):
                    found[view] = sql
                elif must_be and name == file.unnamed:
                    unchecked.append(Unchecked(str(path), f"the server knows no view named {name}"))
            except ServerError as error:
                if error.status != 409:
                    raise
                unchecked.append(Unchecked(str(path), " ".join(error.detail.split())))
        return found

    for path in paths:
        before = base / os.path.relpath(path) if base else None
        existed = before and before.is_file()
        own = {}
        if before and existed:
            own = tracked(path, read_views(text_of(before), dialect, path.stem), must_be=False)
        if path.exists():
            file = read_views(text_of(path), dialect, path.stem)
            unchecked += (Unchecked(str(path), fault) for fault in file.faults)
            found = tracked(path, file, must_be=not base or bool(existed))
            if file.faults:  # a view that could not be read was not dropped
                own = {view: sql for view, sql in own.items() if view in found}
            later |= found
        elif not existed:
            later = tracked(path, ViewFile({path.stem: None}, unnamed=path.stem), must_be=True) | later
        earlier |= own

    old, new = {}, {}
    for view in {**earlier, **later}:
        first = _definition(view, earlier.get(view) or _held(view, production, dialect), dialect)
        old[first.key] = first
        if sql := later.get(view):
            new[first.key] = _definition(view, sql, dialect)
    return Revision(old, dialect), Revision(new, dialect), unchecked


def _dialect(production: Production, datastore: str | None) -> str | None:
    scopes = production.datastores(datastore).values()
    dialects = {dialect for scope in scopes if (dialect := platform_of(scope.namespace).dialect)}
    if len(dialects) > 1:
        raise CannotCheck(
            "the SQL files", "their dialect could be any of several; name their datastore with --datastore"
        )
    return next(iter(dialects), None)


def _held(view: Asset, production: Production, dialect: str | None) -> str | None:
    sql = production.definition(view)
    return next(iter(read_views(sql, dialect, view.name).views.values()), None) if sql else None


def _definition(view: Asset, sql: str | None, dialect: str | None) -> Definition:
    return definition_of(view.ref, sql, dialect) if sql else Definition(ref=view.ref, type=view.type)
