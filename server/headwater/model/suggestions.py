"""What Headwater suggests to register, map or alias."""

from typing import Literal

from msgspec import Struct

from headwater.model.aliases import NewAlias
from headwater.model.mappings import NameMapping

SuggestionKind = Literal["register", "namespace", "mapping", "alias"]


class SuggestedEdit(Struct, frozen=True):
    """What a suggested command would do, for a client that makes the requests itself."""

    datastore: str  # the one to register or change, or that has the alias's `same_as`
    namespaces: tuple[str, ...] = ()  # those of a new datastore, or one to add
    database: str | None = None  # of a new datastore
    mapping: NameMapping | None = None
    alias: NewAlias | None = None


class SuggestedCommand(Struct, frozen=True):
    """One way to act on a suggestion."""

    effect: str  # what the command does, as a sentence
    command: str  # quoted for a POSIX shell
    names: int  # how many external references support it
    examples: tuple[str, ...]  # a few of those, each with the container that it would become, if there is one
    edit: SuggestedEdit


class Suggestion(Struct, frozen=True):
    """Something that a person could do about the external references of one namespace."""

    kind: SuggestionKind
    namespace: str
    names: int  # how many external references it is about
    evidence: str  # why it is suggested, as a sentence
    command: str | None  # the command of its only choice; null if a person must decide between several
    choices: tuple[SuggestedCommand, ...]
