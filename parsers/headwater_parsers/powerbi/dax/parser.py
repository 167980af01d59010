"""Parse DAX. No operator's precedence bears on what a formula uses, so a run of them is kept flat."""

import re

from msgspec import Struct

from headwater_parsers.powerbi.tokens import Tokens

_TOKEN = re.compile(
    r"""[\s\ufeff]+ | (?://|--)[^\r\n]* | /\*.*?\*/
    | (?P<text>(?:[dD][tT])?"[^"]*+(?:""[^"]*+)*+")
    | (?P<table>'[^']*+(?:''[^']*+)*+')
    | (?P<field>\[[^\]]*+(?:\]\][^\]]*+)*+\])
    | (?P<number>(?:[0-9]+\.?[0-9]* | \.[0-9]+)(?:[eE][+-]?[0-9]+)?)
    | (?P<word>[^\W\d]\w*+(?:\.\w++)*+)
    | (?P<operator>&& | \|\| | <[=>] | [>=]= | /(?!\*) | [-+*^&=<>])
    | (?P<sign>[,(){}.!])""",
    re.VERBOSE | re.DOTALL,
)


class Constant(Struct, frozen=True):
    text: str | None = None  # of a string. Numbers and omitted arguments have none


class Name(Struct, frozen=True):
    """A table, a variable, or a keyword such as DESC."""

    name: str
    quoted: bool = False


class Reference(Struct, frozen=True):
    """A column or a measure."""

    table: str | None
    name: str


class Call(Struct, frozen=True):
    function: str  # in upper case. `{` is a table's constructor, `(` a row, and the empty name a run of operators
    arguments: tuple["Node", ...]


class Variables(Struct, frozen=True):
    members: tuple[tuple[str, "Node"], ...]
    body: "Node"


Node = Constant | Name | Reference | Call | Variables


def parse(text: str) -> Node:
    """Raises `Unreadable`."""
    tokens = Tokens(text, _TOKEN)
    tokens.take("=")
    node = Constant() if tokens.peek().kind == "end" else _expression(tokens)
    tokens.finish()
    return node


def _expression(tokens: Tokens) -> Node:
    tokens.descend()
    operands, plain = [], True
    while True:
        while tokens.peek().text in ("-", "+", "!") or _is(tokens, "NOT"):
            tokens.next()
            plain = False
        operands.append(_operand(tokens))
        if tokens.peek().kind != "operator" and not _is(tokens, "IN"):
            break
        tokens.next()
    tokens.ascend()
    return operands[0] if plain and len(operands) == 1 else Call("", tuple(operands))


def _operand(tokens: Tokens) -> Node:
    if _is(tokens, "VAR"):
        return _variables(tokens)
    if tokens.take("("):
        items = tokens.listed(lambda: _expression(tokens), ")")
        return items[0] if len(items) == 1 else Call("(", tuple(items))
    if tokens.take("{"):
        return Call("{", tuple(tokens.listed(lambda: _expression(tokens), "}")))
    if tokens.peek().kind in ("end", "operator", "sign") or _is(tokens, "RETURN"):
        raise tokens.expected("an expression")
    token = tokens.next()
    if token.kind in ("text", "number"):
        return Constant(_unquoted(token.text) if token.text.startswith('"') else None)
    if token.kind == "field":
        return _reference(tokens, None, token.text)
    if token.kind == "word" and tokens.take("("):
        return Call(token.text.upper(), tuple(tokens.listed(lambda: _argument(tokens), ")")))
    name = _unquoted(token.text) if token.kind == "table" else token.text
    if tokens.peek().kind == "field":
        return _reference(tokens, name or None, tokens.next().text)
    return Name(name, token.kind == "table")


def _reference(tokens: Tokens, table: str | None, field: str) -> Node:
    if tokens.peek().text == "." and tokens.peek(1).kind == "field":  # a level of its automatic date hierarchy
        tokens.at += 2
    return Reference(table, _unquoted(field))


def _argument(tokens: Tokens) -> Node:
    return Constant() if tokens.peek().text in (",", ")") else _expression(tokens)


def _variables(tokens: Tokens) -> Node:
    members = []
    while _is(tokens, "VAR"):
        tokens.next()
        if tokens.peek().kind != "word":
            raise tokens.expected("a variable's name")
        name = tokens.next().text
        tokens.expect("=")
        members.append((name, _expression(tokens)))
    if not _is(tokens, "RETURN"):
        raise tokens.expected("RETURN")
    tokens.next()
    return Variables(tuple(members), _expression(tokens))


def _is(tokens: Tokens, keyword: str) -> bool:
    return tokens.peek().text.upper() == keyword


def _unquoted(text: str) -> str:
    return text[1:-1].replace(text[-1] * 2, text[-1])
