"""The forms of an M expression."""

from msgspec import Struct


class Constant(Struct, frozen=True):
    value: str | float | bool | None


class Name(Struct, frozen=True):
    name: str


class ListOf(Struct, frozen=True):
    items: tuple["Node", ...]


class RecordOf(Struct, frozen=True):
    members: tuple[tuple[str, "Node"], ...]


class Let(Struct, frozen=True):
    members: tuple[tuple[str, "Node"], ...]
    body: "Node"


class Function(Struct, frozen=True):
    """`each x` is a function of `_`."""

    parameters: tuple[str, ...]
    body: "Node"
    text: str  # of the body


class If(Struct, frozen=True):
    branches: tuple[tuple["Node", "Node"], ...]  # each condition with its result
    otherwise: "Node"


class Operation(Struct, frozen=True):
    """A run of operators of one precedence, or one before its only operand. Also `try`, `error` and `..`."""

    operators: tuple[str, ...]
    operands: tuple["Node", ...]


class Call(Struct, frozen=True):
    function: "Node"
    arguments: tuple["Node", ...]


class Member(Struct, frozen=True):
    """`target[name]`."""

    target: "Node"
    name: str


class Projection(Struct, frozen=True):
    """`target[[a], [b]]`."""

    target: "Node"
    names: tuple[str, ...]


class Item(Struct, frozen=True):
    """`target{key}`."""

    target: "Node"
    key: "Node"


class Type(Struct, frozen=True):
    """No type bears on lineage, so only that there is one is kept."""


Node = Constant | Name | ListOf | RecordOf | Let | Function | If | Operation | Call | Member | Projection | Item | Type
