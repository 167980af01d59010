"""Suggest datastores to register, and namespaces that may be another name for a system that is already known."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set

from headwater.backend.query.suggestions.evidence import (
    MAX_EXAMPLES,
    LiveNames,
    count_references,
    shell_command,
    suggestion,
)
from headwater.model.answers import Lookalike
from headwater.model.suggestions import SuggestedCommand, SuggestedEdit, Suggestion
from headwater_parsers.claims import Ref
from headwater_parsers.names import join_name, split_name
from headwater_parsers.platforms import UNKNOWN_PLATFORM, platform_of


def suggest_for_systems(names: LiveNames, lookalikes: Iterable[Lookalike], explained: Set[Ref]) -> Iterator[Suggestion]:
    """Yield suggestions for the external references that are not `explained` by a mapping or an alias."""
    taken = dict.fromkeys(names.datastores.by_name, 1)
    registered = {namespace for datastore in names.datastores.by_id.values() for namespace in datastore.namespaces}
    copies = {frozenset((a.namespace, b.namespace)) for a, b in names.connected if a.name.lower() == b.name.lower()}
    pairs = [pair for pair in lookalikes if frozenset(pair.namespaces) not in copies]
    candidates: dict[str, list[tuple[Lookalike, str]]] = defaultdict(list)
    twins: dict[str, list[Lookalike]] = defaultdict(list)
    for pair in pairs:
        for datastore in pair.datastores:
            for namespace in set(pair.namespaces) - registered:
                candidates[namespace].append((pair, datastore))
        for namespace in pair.namespaces if registered.isdisjoint(pair.namespaces) else ():
            twins[namespace].append(pair)
    for namespace, listed in sorted(names.external.items()):
        if not (remaining := [name for name in listed if Ref(namespace, name) not in explained]):
            continue
        if namespace in candidates:
            yield _namespace_suggestion(namespace, len(remaining), candidates[namespace])
        elif "://" in namespace or platform_of(namespace) is not UNKNOWN_PLATFORM:
            # A namespace that may be a registered system is settled first, and each other pair is offered once.
            others = [
                pair
                for pair in twins[namespace]
                if pair.namespaces[0] == namespace and pair.namespaces[1] not in candidates
            ]
            for database, members in _by_database(namespace, remaining, namespace in registered).items():
                yield _registration(namespace, database, members, others, _free_name(database or namespace, taken))


def _namespace_suggestion(namespace: str, size: int, candidates: Sequence[tuple[Lookalike, str]]) -> Suggestion:
    choices = [
        SuggestedCommand(
            f"If it is the same system as the datastore {datastore}, and not a copy of it, add its namespace.",
            shell_command("datastore change", [datastore], ["--add-namespace", namespace]),
            pair.shared,
            tuple(pair.examples),
            SuggestedEdit(datastore, (namespace,)),
        )
        for pair, datastore in candidates
    ]
    shared = max(choice.names for choice in choices)
    evidence = f"{namespace} has {count_references(size)}, and a datastore on its platform has {shared:,} of the names."
    return suggestion("namespace", namespace, size, evidence, choices)


def _by_database(namespace: str, names: list[str], is_registered: bool) -> dict[str | None, list[str]]:
    """Divide the names by database if the namespace is too wide for one datastore, as BigQuery's is."""
    if platform_of(namespace).style != "table" or not (is_registered or namespace == "bigquery"):
        return {None: names}
    databases: dict[str | None, list[str]] = defaultdict(list)
    for name in names:
        if len(parts := split_name(name)) >= platform_of(namespace).depth:
            databases[parts[0]].append(name)
    return databases


def _registration(
    namespace: str, database: str | None, members: Sequence[str], twins: Sequence[Lookalike], name: str
) -> Suggestion:
    quoted = join_name([database]) if database else None

    def choice(effect: str, size: int, examples: Sequence[str], *others: str) -> SuggestedCommand:
        options = [word for one in (namespace, *others) for word in ("--namespace", one)]
        command = shell_command("datastore add", [name], [*options, *(("--database", quoted) if quoted else ())])
        return SuggestedCommand(
            effect, command, size, tuple(examples), SuggestedEdit(name, (namespace, *others), quoted)
        )

    choices = [choice(f"Register it as {name}.", len(members), members[:MAX_EXAMPLES])]
    choices += (
        choice(
            f"If it is the same system as {pair.namespaces[1]}, which has {pair.shared:,} of the names, register both.",
            pair.shared,
            pair.examples,
            pair.namespaces[1],
        )
        for pair in twins
        if pair.namespaces[1].isprintable()
    )
    place = f"The database {database} in {namespace}" if database else namespace
    evidence = f"{place} has {count_references(len(members))}, and no datastore covers all of it."
    return suggestion("register", namespace, len(members), evidence, choices)


def _free_name(system: str, taken: dict[str, int]) -> str:
    """Turn `postgres://db.example.com` into `db`, or `db-2` if that is taken. `taken` keeps the last number used."""
    word = re.search(r"[\w-]*[^\W\d][\w-]*", system.rpartition("://")[2].partition(":")[0][:100])
    stem = (word[0].strip("-") if word else platform_of(system).scheme or "datastore").lower()
    name = stem
    while name in taken:
        taken[stem] += 1
        name = f"{stem}-{taken[stem]}"
    taken[name] = 1
    return name
