"""USE and search_path, which change how partial names are completed."""

from headwater_parsers.sql.session.state import Session
from headwater_parsers.sql.text.tokens import QUOTED, STRING, Cursor, Statement, read


def set_path(schemas: Statement, session: Session) -> None:
    naming = session.naming
    if schemas.words == ["DEFAULT"]:
        naming.path = naming.initial_path
        return
    path = []
    for part in schemas.split(","):
        quoted = part.words[0] in (QUOTED, STRING)
        path.append(naming.spell(part.tokens[0].text if quoted else part.text(), quoted))
    naming.path = tuple(path)


def use(statement: Statement, session: Session) -> None:
    cursor, naming = Cursor(statement, 1), session.naming
    if len(statement) > 2 and cursor.word in ("ROLE", "WAREHOUSE", "SECONDARY"):
        return
    kind = (
        cursor.take_any(("DATABASE", "CATALOG", "SCHEMA", "NAMESPACE")) if statement.word(2) not in ("", ".") else None
    )
    name = (text,) if (text := cursor.string()) else session.name_at(cursor)
    sets_database = kind == "CATALOG" or (kind in (None, "DATABASE") and session.rules.use_sets == "database")
    if name is None:
        # Whatever follows is somewhere unknown, so its partial names must not be completed as before.
        naming.database, naming.path = None, ()
    elif len(name) > 1:
        naming.database, naming.path = name[-2], name[-1:]
    elif sets_database:
        naming.database, naming.path = name[0], ()
    else:
        naming.path = name


def reset(statement: Statement, session: Session) -> None:
    if statement.word(1) in ("SEARCH_PATH", "ALL"):
        session.naming.path = session.naming.initial_path


def set_config(statement: Statement, session: Session) -> None:
    """Postgres's function for SET, which pg_dump and some drivers use."""
    at = statement.words.index("SET_CONFIG")
    if (
        statement.words[at + 1 : at + 5] == ["(", STRING, ",", STRING]
        and statement.tokens[at + 2].text == "search_path"
    ):
        set_path(read(statement.tokens[at + 4].text, session.grammar), session)
