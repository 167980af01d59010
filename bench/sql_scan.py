"""Find the statements of a SQL text that seem to move data, with regular expressions and no code of the analyser.

The scan is a second opinion, and a rough one. It knows no dialect, so what it reports is for a person to read.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_COMMENT_OR_STRING = re.compile(
    r"""--[^\n]*|/\*.*?\*/|^[ \t]*(?:\#[ !]|//|rem\s|prompt\s)[^\n]*|'''.*?'''|\"\"\".*?\"\"\"|'(?:[^'\\]|\\.|'')*'""",
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)
_END = re.compile(r";|^[ \t]*(?:go|/)[ \t]*\r?$|^-- COMMAND -+", re.IGNORECASE | re.MULTILINE)
_PART = r'(?:`[^`]+`|"[^"]+"|\[[^\]]+\]|\$\{[\w:]+\}\w*|[\w#@$](?:[\w#$*]|-(?=\w))*)'
_NAME = rf"{_PART}(?:\.+{_PART})*"
_TARGET = re.compile(
    rf"""\b(?: (?:insert|replace|merge|copy|changes|cdc) \s+ (?:into|overwrite) (?:\s+ (?:into|table|once)\b)*
             | (?:insert|merge) (?=\s+ {_NAME} \s* (?:\(|select\b|using\b|as\b))
             | update (?=\s+ {_NAME} (?:\s+ \w+){{0,2}} \s+ set\b)
             | create \s+ (?:\w+\s+){{0,5}}? (?:table|view) (?:\s+ if\s+not\s+exists)? (?!\s+function\b)
           ) \s+ (?P<name>{_NAME})""",
    re.IGNORECASE | re.VERBOSE,
)
_SOURCE = re.compile(
    rf"\b(?:from|join|clone|using(?=\s+{_NAME}(?:\s+\w+){{0,2}}\s+on\b))\s+(?:stream\b\s*\(?\s*)?(?P<name>(?>{_NAME}))(?!\s*\()",
    re.IGNORECASE,
)
_FROM_IN_EXPRESSION = re.compile(
    r"\b(?:extract|trim|substring|overlay)\s*\([^()]*?\bfrom\b|\b(?:distinct|metadata)\s+from\b", re.I
)
_CTE = re.compile(rf"(?:\bwith\s+(?:recursive\s+)?|,\s*)({_PART})\s*(?:\([^()]*\)\s*)?as\s*\(", re.IGNORECASE)
_CONNECTOR = re.compile(
    rf"""^\s*create\s+(?:temporary\s+)?table\s+(?:if\s+not\s+exists\s+)?(?P<name>{_NAME})
        (?:(?!\bcreate\s).)*?^[^-\n]*'(?:connector\.)?(?:topic|path|table|table-name)'\s*=\s*'(?P<value>[^']+)'""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_NOT_TABLES = frozenset(
    {"dual", "values", "lateral", "unnest", "select", "table", "stdin", "set", "directory", "local"}
)
_FIRST_WORD = re.compile(
    r"""[\s;]*(?:\Z|[-(.!:\\@*$&%<{/\#]|package\s+(?!\w+\.\w+\.)|(?:accept|add|alter|analyze|apply|begin|bt|cache|call
    |clear|col|collect|column|comment|commit|conn|connect|copy|create|ct|database|declare|def|define|del|delete|delimiter
    |desc|describe|dfs|diagnostic|do|drop|et|exec|execute|explain|export|from|function|go|grant|help|if|ins|insert|list
    |load|lock|locking|merge|msck|optimize|print|procedure|prompt|put|refresh|rem|rename|replace|reset|revoke|rollback|sel
    |select|set|show|source|spool|start|trigger|truncate|type|undefine|upd|update|use|using|vacuum|values|var|variable
    |whenever|with)(?!\w))""",
    re.IGNORECASE | re.VERBOSE,
)
# Each of these is valid only on other platforms.
_OTHER_PLATFORMS = {
    "teradata": r"\bcreate\s+(?:or\s+replace\s+)?temp(?:orary)?\s+view\b|\binsert\s+overwrite\b",
    "databricks": r"\blanguage\s+plpgsql\b",
}


@dataclass(frozen=True)
class ScannedWrite:
    """A statement that names a table to write and other tables to read. Each name is its last part, in lower case."""

    target: str
    stored_as: str  # the topic, path or table that the target stands for in Flink, or ""
    sources: frozenset[str]
    lines: range
    text: str


def last_part(name: str) -> str:
    """Return a name without its database, schema and quotes, in lower case."""
    return re.sub(r'[`"\[\]]', "", name).rpartition(".")[2].lower()


def _blank(match: re.Match[str]) -> str:
    return match[0] if match[0].startswith("-- COMMAND -") else re.sub(r"[^\n]", " ", match[0])


def _code_of(sql: str) -> str:
    return _FROM_IN_EXPRESSION.sub(_blank, _COMMENT_OR_STRING.sub(_blank, sql))


def is_other_language(sql: str, dialect: str) -> bool:
    """Say whether a file starts as no statement or client's command does, or has another platform's syntax."""
    code = _COMMENT_OR_STRING.sub(_blank, sql)
    marks = _OTHER_PLATFORMS.get(dialect)
    return not _FIRST_WORD.match(code) or bool(marks and re.search(marks, code, re.IGNORECASE))


def scan_writes(sql: str) -> Iterator[ScannedWrite]:
    """Yield each statement that seems to fill one table from another."""
    code, start = _code_of(sql), 0
    stored_as = {last_part(match["name"]): match["value"] for match in _CONNECTOR.finditer(sql)}
    for end in (*(match.end() for match in _END.finditer(code)), len(code)):
        ctes = {last_part(name) for name in _CTE.findall(code, start, end)}
        targets = list(_TARGET.finditer(code, start, end))
        for match, stop in zip(targets, [*(target.start() for target in targets[1:]), end], strict=False):
            target, first = last_part(match["name"]), start if match is targets[0] else match.start()
            sources = {last_part(source["name"]) for source in _SOURCE.finditer(code, match.end(), stop)}
            if target not in _NOT_TABLES and (sources := sources - ctes - _NOT_TABLES - {target}):
                lines = range(code.count("\n", 0, first) + 1, code.count("\n", 0, stop) + 2)
                yield ScannedWrite(
                    target,
                    stored_as.get(target, ""),
                    frozenset(sources),
                    lines,
                    " ".join(sql[match.start() : stop].split()),
                )
        start = end


def doubtful_names(sql: str) -> set[str]:
    """Return the names that are unlikely to be tables: keywords, and CTEs that share their name with no table."""
    code = _code_of(sql)
    tables = {last_part(match["name"]) for match in _TARGET.finditer(code)}
    tables |= {last_part(name) for name in re.findall(rf"(?<![\w$]){_NAME}", code) if "." in name}
    return ({last_part(name) for name in _CTE.findall(code)} - tables) | (_NOT_TABLES - {"dual"}) | {"stream", "self"}
