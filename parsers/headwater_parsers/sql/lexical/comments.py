"""Read the comment that dbt puts before or after each statement."""

import re

_REACH = 8192  # a custom comment can carry a model's whole `meta`
_LEADING = re.compile(r"(?:\s*+(?:/\*(?:[^*]++|\*(?!/))*+\*/|--[^\n]*+))++")
_NODE = re.compile(r"""["']?\bnode_id["']?\s{0,8}[:=]\s{0,8}["']([^"'\s]{1,1024})["']""")
_INVOCATION = re.compile(r"""invocation_id["']?\s{0,8}[:=]\s{0,8}["']([^"'\s]{1,128})["']""")


def dbt_node(sql: str) -> tuple[str | None, str | None]:
    """The `node_id` and `invocation_id` of a query comment, each where it is present."""
    if "node_id" not in sql and "invocation_id" not in sql:
        return None, None
    comments = leading[0] if (leading := _LEADING.match(sql, 0, _REACH)) else ""
    tail = sql[-_REACH:].rstrip("; \t\r\n")
    if tail.endswith("*/") and "/*" in tail:
        comments += tail[tail.rindex("/*") :]
    elif (last_line := tail.rpartition("\n")[2].lstrip()).startswith("--"):
        comments += last_line
    node, invocation = _NODE.search(comments), _INVOCATION.search(comments)
    return node[1] if node else None, invocation[1] if invocation else None
