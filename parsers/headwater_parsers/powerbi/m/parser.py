"""Parse M by recursive descent."""

import re
from collections.abc import Callable

from headwater_parsers.powerbi.m import syntax
from headwater_parsers.powerbi.m.syntax import Node, Operation
from headwater_parsers.powerbi.tokens import Tokens

# Letters of any script, with the marks that some scripts write their vowels in.
_PART = r"(?:\w|[^\x00-\xbf\s\u2000-\u200b\u2010-\u2bff])"
_TOKEN = re.compile(
    rf"""[\s\ufeff]+ | //[^\r\n\x85\u2028\u2029]* | /\*.*?\*/
    | (?P<text>(?:\#!)?"[^"]*+(?:""[^"]*+)*+")
    | (?P<quoted>\#"[^"]*+(?:""[^"]*+)*+")
    | (?P<number>0[xX][0-9a-fA-F]+ | (?:[0-9]+(?:\.[0-9]+)? | \.[0-9]+)(?:[eE][+-]?[0-9]+)?)
    | (?P<word>\#?{_PART}++(?:\.{_PART}++)*+)
    | (?P<sign>\.\.\.? | => | <[=>] | >= | \?\? | /(?!\*) | [-,;=<>+*&()\[\]{{}}@!?])""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"#\(((?:cr|lf|tab|#|[0-9a-fA-F]{4}(?:[0-9a-fA-F]{4})?)(?:,[#\w]+)*)\)")
_CONTROLS = {"cr": "\r", "lf": "\n", "tab": "\t", "#": "#"}
_CONSTANTS = {"true": True, "false": False, "null": None}
_KEYWORDS = frozenset("and as each else error if in is let meta not or otherwise section shared then try type".split())  # noqa: SIM905
_LEVELS = ("??", "or", "and", "is", "as", "= <>", "< > <= >=", "+ - &", "* /", "meta")
_PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators.split()}
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


def parse(text: str) -> Node:
    """Raises `Unreadable`."""
    parser = _Parser(text)
    node = parser.expression()
    parser.tokens.finish()
    return node


def section_members(text: str) -> dict[str, str]:
    """The text of each query in a section document. Only the `;` counts, so that a bad query costs only itself."""
    parser = _Parser(text)
    tokens, members = parser.tokens, {}
    parser.skip_brackets("[")
    tokens.expect("section")
    parser.identifier()
    tokens.expect(";")
    while tokens.peek().kind != "end":
        parser.skip_brackets("[")
        tokens.take("shared")
        name = parser.identifier()
        tokens.expect("=")
        start = tokens.peek()
        while tokens.peek().text not in (";", ""):
            tokens.next()
        members[name] = tokens.since(start)
        tokens.take(";")
    return members


def quoted(text: str) -> str:
    """The literal for a text."""
    return '"' + text.replace('"', '""').replace("#(", "#(#)(") + '"'


def _unquoted(literal: str) -> str:
    def character(code: str) -> str:
        is_code = re.fullmatch(r"(?:000[0-9a-f]|0010)?[0-9a-f]{4}", code.lower())
        return chr(int(code, 16)) if is_code else _CONTROLS.get(code, "\ufffd")

    text = literal[literal.index('"') + 1 : -1].replace('""', '"')
    text = _ESCAPE.sub(lambda found: "".join(map(character, found[1].split(","))), text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens = Tokens(text, _TOKEN)

    def expression(self, least: int = 0) -> Node:
        """One whose operators are all of at least this precedence."""
        tokens = self.tokens
        tokens.descend()
        node = self._operand()
        while (level := _PRECEDENCE.get(tokens.peek().text, -1)) >= least:
            operators, operands = [], [node]
            while _PRECEDENCE.get(tokens.peek().text) == level:
                operators.append(tokens.next().text)
                operands.append(self._type() if operators[-1] in ("is", "as") else self.expression(level + 1))
            node = node if operators[0] in ("meta", "as") else Operation(tuple(operators), tuple(operands))
        tokens.ascend()
        return node

    def _operand(self) -> Node:
        tokens = self.tokens
        if tokens.take("let"):
            members = tokens.listed(lambda: self._binding(self.identifier), "in")
            return syntax.Let(tuple(members), self.expression())
        if tokens.take("each"):
            return self._function(("_",))
        if tokens.take("if"):
            return self._if()
        if tokens.take("try"):
            return self._try()
        if tokens.take("type"):
            return self._type()
        if tokens.peek().text in ("error", "not", "-", "+"):
            operator = tokens.next().text
            return Operation((operator,), (self.expression(0 if operator == "error" else len(_LEVELS)),))
        if self._is_function():
            return self._lambda()
        return self._postfix(self._primary())

    def _primary(self) -> Node:
        tokens = self.tokens
        token = tokens.peek()
        if token.kind == "text":
            return syntax.Constant(_unquoted(tokens.next().text))
        if token.kind == "number":
            digits = tokens.next().text
            return syntax.Constant(float(int(digits[:18], 16)) if digits[:2].lower() == "0x" else float(digits))
        if token.text in _CONSTANTS:
            return syntax.Constant(_CONSTANTS[tokens.next().text])
        if tokens.take("..."):
            return syntax.Constant(None)
        if tokens.take("("):
            node = self.expression()
            tokens.expect(")")
            return node
        if tokens.take("{"):
            return syntax.ListOf(tuple(tokens.listed(self._list_item, "}")))
        if token.text == "[":
            if not self._is_record():
                return syntax.Name("_")  # `[a]` is short for `_[a]`
            tokens.next()
            return syntax.RecordOf(tuple(tokens.listed(lambda: self._binding(self._field_name), "]")))
        tokens.take("@")
        name = self.identifier("an expression")
        return syntax.Name(self.identifier() if tokens.take("!") else name)

    def _postfix(self, node: Node) -> Node:
        tokens, levels = self.tokens, 0
        while (opener := tokens.peek().text) in _CLOSERS:
            tokens.next()
            if opener == "(":
                node = syntax.Call(node, tuple(tokens.listed(self.expression, ")")))
            elif opener == "{":
                node = syntax.Item(node, self.expression())
                tokens.expect("}")
            elif tokens.peek().text == "[":
                node = syntax.Projection(node, tuple(tokens.listed(self._selector, "]")))
            else:
                node = syntax.Member(node, self._field_name())
                tokens.expect("]")
            tokens.take("?")
            tokens.descend()
            levels += 1
        tokens.ascend(levels)
        return node

    def _list_item(self) -> Node:
        first = self.expression()
        return Operation(("..",), (first, self.expression())) if self.tokens.take("..") else first

    def _if(self) -> Node:
        branches = []
        while True:  # a conditional column may have hundreds of `else if`
            condition = self.expression()
            self.tokens.expect("then")
            branches.append((condition, self.expression()))
            self.tokens.expect("else")
            if not self.tokens.take("if"):
                return syntax.If(tuple(branches), self.expression())

    def _try(self) -> Node:
        attempt = self.expression()
        if self.tokens.take("otherwise"):
            return Operation(("otherwise",), (attempt, self.expression()))
        if self.tokens.take("catch"):
            return Operation(("otherwise",), (attempt, self._lambda()))
        return Operation(("try",), (attempt,))

    def _is_function(self) -> bool:
        peek = self.tokens.peek
        if peek().text != "(":
            return False
        end = 1
        while peek(end).kind in ("word", "quoted") or peek(end).text == ",":
            end += 1
        after = [peek(end + ahead).text for ahead in range(5)]
        returns = after[1] == "as" and after[4 if after[2] == "nullable" else 3] == "=>"
        return after[0] == ")" and (after[1] == "=>" or returns)

    def _lambda(self) -> Node:
        self.tokens.expect("(")
        parameters = self.tokens.listed(self._parameter, ")")
        if self.tokens.take("as"):
            self._type()
        self.tokens.expect("=>")
        return self._function(tuple(parameters))

    def _parameter(self) -> str:
        if self.tokens.peek(1).text not in (",", ")", "as"):
            self.tokens.take("optional")
        name = self.identifier()
        if self.tokens.take("as"):
            self._type()
        return name

    def _function(self, parameters: tuple[str, ...]) -> Node:
        start = self.tokens.peek()
        body = self.expression()
        return syntax.Function(parameters, body, self.tokens.since(start))

    def _type(self) -> Node:
        tokens = self.tokens
        tokens.take("nullable")
        if not self.skip_brackets("([{"):
            if tokens.peek().kind not in ("word", "quoted"):
                raise tokens.expected("a type")
            word = tokens.next().text
            if word == "table" and not self.skip_brackets("([") and tokens.peek().text not in _KEYWORDS:
                tokens.at += tokens.peek().kind in ("word", "quoted")  # the name of its row type
            elif word == "function" and self.skip_brackets("(") and tokens.take("as"):
                tokens.take("nullable")
                tokens.next()
        return syntax.Type()

    def skip_brackets(self, openers: str) -> bool:
        if self.tokens.peek().text not in tuple(openers):
            return False
        closers = [_CLOSERS[self.tokens.next().text]]
        while closers:
            if (text := self.tokens.next().text) in _CLOSERS:
                closers.append(_CLOSERS[text])
            elif text == closers[-1]:
                closers.pop()
        return True

    def _is_record(self) -> bool:
        ahead = 1
        while self.tokens.peek(ahead).kind in ("word", "number", "quoted"):
            ahead += 1
        return self.tokens.peek(ahead).text == ("]" if ahead == 1 else "=")

    def _binding(self, name: Callable[[], str]) -> tuple[str, Node]:
        own = name()
        self.tokens.expect("=")
        return own, self.expression()

    def _selector(self) -> str:
        self.tokens.expect("[")
        name = self._field_name()
        self.tokens.expect("]")
        return name

    def _field_name(self) -> str:
        """Between brackets a name may hold spaces, digits and keywords."""
        start = self.tokens.peek()
        if start.kind not in ("word", "number"):
            return self.identifier()
        while self.tokens.peek().kind in ("word", "number"):
            self.tokens.next()
        return self.tokens.since(start)

    def identifier(self, what: str = "a name") -> str:
        token = self.tokens.peek()
        if token.kind != "quoted" and (token.kind != "word" or token.text in _KEYWORDS):
            raise self.tokens.expected(what)
        self.tokens.next()
        return _unquoted(token.text) if token.kind == "quoted" else token.text
