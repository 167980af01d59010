"""Suggest mappings and aliases for a tool's own keys, and for table names that lack their first parts.

The evidence is a container whose name ends in the same parts, as `shop.public.orders` does for `prod/public/orders`.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from headwater.backend.query.suggestions.evidence import (
    MAX_EXAMPLES,
    LiveNames,
    count_references,
    shell_command,
    suggestion,
)
from headwater.model.aliases import NewAlias
from headwater.model.datastores import RegisteredDatastore
from headwater.model.mappings import MAX_TEMPLATE_LENGTH, NameMapping, compile_mapping
from headwater.model.suggestions import SuggestedCommand, SuggestedEdit, Suggestion
from headwater_parsers.claims import Ref
from headwater_parsers.names import fold_ref, join_name, split_name
from headwater_parsers.platforms import UNKNOWN_PLATFORM, platform_of

_SEPARATORS = ("/", ".", "__", ":")  # a key's parts are separated by the first of these that it contains
_PLACEHOLDERS = ("{database}", "{schema}", "{table}")
_MAX_NAMESAKES = 20  # a name that more containers share, as when each tenant has a schema, is no evidence


class _Container(NamedTuple):
    datastore: int
    name: str


class _Key(NamedTuple):
    """An external reference, with the containers whose names have most of its last parts."""

    name: str
    separator: str
    parts: list[str]
    shared: int  # how many parts they share
    containers: Sequence[_Container]

    def template(self, placeholders: int) -> str:
        return _template(self.parts, self.separator, placeholders)


_Index = Mapping[tuple[str, ...], list[_Container]]  # by the last one, two and three parts, in lower case


def suggest_for_keys(names: LiveNames) -> tuple[list[Suggestion], set[Ref]]:
    """Return the suggestions, and the external references that they are about."""
    registered = {namespace for datastore in names.datastores.by_id.values() for namespace in datastore.namespaces}
    namespaces = [
        namespace
        for namespace in names.external
        if platform_of(namespace) is UNKNOWN_PLATFORM
        or (platform_of(namespace).style == "table" and namespace in registered)
    ]
    index = _index_containers(names) if namespaces else {}
    suggestions: list[Suggestion] = []
    explained: set[Ref] = set()
    for namespace in namespaces:
        keys = [_read_key(Ref(namespace, name), index, names) for name in names.external[namespace]]
        mapped: set[str] = set()
        for placeholders in range(len(_PLACEHOLDERS), 0, -1):  # the most general mapping that fits is the best
            by_template: dict[str, list[_Key]] = defaultdict(list)
            for key in keys:
                if len(key.parts) >= placeholders and key.name not in mapped:
                    by_template[key.template(placeholders)].append(key)
                    if placeholders == 1 and key.separator != "/":  # a lone placeholder matches `a.b` as well as `a`
                        by_template[_PLACEHOLDERS[-1]].append(key)
            for template, alike in by_template.items():
                if fitting := _fitting_mappings(namespace, template, placeholders, alike, names):
                    suggestions += _mapping_suggestions(namespace, fitting)
                    mapped.update(name for fit in fitting for name in fit.claimed)
        # One shared part is weak evidence, unless it is all that the key has.
        single = [key for key in keys if key.name not in mapped and key.shared >= min(2, len(key.parts))]
        suggestions += (_alias_suggestion(namespace, key, names) for key in single)
        explained.update(Ref(namespace, name) for name in (*mapped, *(key.name for key in single)))
    return suggestions, explained


def _index_containers(names: LiveNames) -> _Index:
    index: dict[tuple[str, ...], list[_Container]] = defaultdict(list)
    for datastore, listed in names.containers.items():
        if platform_of(names.datastores.by_id[datastore].namespaces[0]).style == "table":
            for name in listed:
                parts, container = tuple(split_name(name.lower())), _Container(datastore, name)
                for size in range(1, min(len(parts), len(_PLACEHOLDERS)) + 1):
                    index[parts[-size:]].append(container)
    return index


def _read_key(ref: Ref, index: _Index, names: LiveNames) -> _Key:
    is_table = platform_of(ref.namespace) is not UNKNOWN_PLATFORM
    separator = "." if is_table else next((text for text in _SEPARATORS if text in ref.name), "/")
    parts = split_name(ref.name) if is_table else ref.name.split(separator)
    # A table's name must be the whole end of a container's name, in its own system.
    for size in [len(parts)] if is_table else range(min(len(parts), len(_PLACEHOLDERS)), 0, -1):
        if namesakes := index.get(tuple(part.lower() for part in parts[-size:])):
            containers = [
                container
                for container in (namesakes if len(namesakes) <= _MAX_NAMESAKES else ())
                for namespaces in [names.datastores.by_id[container.datastore].namespaces]
                if (not is_table or ref.namespace in namespaces)
                and (ref, Ref(namespaces[0], container.name)) not in names.connected
            ]
            return _Key(ref.name, separator, parts, size if containers else 0, containers)
    return _Key(ref.name, separator, parts, 0, ())


def _template(parts: Sequence[str], separator: str, placeholders: int) -> str:
    """Turn the parts of `prod/public/orders` into `prod/{schema}/{table}`."""
    fixed = (part.replace("{", "{{").replace("}", "}}") for part in parts[:-placeholders])
    return separator.join((*fixed, *_PLACEHOLDERS[-placeholders:]))


class _FittingMapping(NamedTuple):
    datastore: RegisteredDatastore
    mapping: NameMapping
    matches: dict[str, str]  # the container that each key would become, if it exists
    claimed: list[str]  # all the keys that the mapping would apply to


def _fitting_mappings(
    namespace: str, template: str, placeholders: int, keys: Sequence[_Key], names: LiveNames
) -> list[_FittingMapping]:
    """Find the mappings that lead at least two of these keys to a container, and at least half of those they claim.

    A mapping does not fit if it would claim a key that resembles some other container.
    """
    proposals: dict[tuple[int, str], dict[str, str]] = defaultdict(dict)
    for key in keys:
        for container in key.containers if key.shared >= placeholders else ():
            target = _template([join_name([part]) for part in split_name(container.name)], ".", placeholders)
            proposals[container.datastore, target][key.name] = container.name
    by_value: dict[tuple[int, str], list[_Key]] = defaultdict(list)  # by a placeholder's position and its value
    for key in keys if proposals else ():
        for position, part in enumerate(key.parts[-placeholders:-1]):
            by_value[position, part.lower()].append(key)
    fitting = []
    for (datastore_id, target), matches in proposals.items():
        if len(matches) < 2 or max(len(template), len(target)) > MAX_TEMPLATE_LENGTH:
            continue
        datastore, mapping = names.datastores.by_id[datastore_id], NameMapping(namespace, template, target)
        fixed = compile_mapping(mapping).fixed_by(datastore.database, datastore.schema)
        in_scope = min((by_value[value] for value in fixed), key=len, default=keys)
        if not fixed and 2 * len(matches) < len(keys):
            continue  # it would claim every key, so there is no need to try each
        results = {key.name: ref for key in in_scope if (ref := datastore.apply(mapping, key.name))}
        matches = {
            name: container
            for name, container in matches.items()
            if name in results and fold_ref(results[name]) == fold_ref(Ref(datastore.namespaces[0], container))
        }
        misleads = any(k.shared >= placeholders for k in in_scope if k.name in results and k.name not in matches)
        if len(matches) >= 2 and 2 * len(matches) >= len(results) and not misleads:
            fitting.append(_FittingMapping(datastore, mapping, matches, list(results)))
    return fitting


def _mapping_suggestions(namespace: str, fitting: Sequence[_FittingMapping]) -> Iterator[Suggestion]:
    """Yield a suggestion for each mapping of one template or, if they claim the same keys, one with a choice."""
    overlap = len({name for fit in fitting for name in fit.claimed}) < sum(len(fit.claimed) for fit in fitting)
    for rivals in [fitting] if overlap else [[fit] for fit in fitting]:
        claimed = len({name for fit in rivals for name in fit.claimed})
        matched = len({name for fit in rivals for name in fit.matches})
        evidence = (
            f"{count_references(claimed)} in {namespace} have the form {rivals[0].mapping.source}, "
            f"and {matched:,} of them end like the name of a container."
        )
        yield suggestion("mapping", namespace, claimed, evidence, list(map(_mapping_command, rivals)))


def _mapping_command(fit: _FittingMapping) -> SuggestedCommand:
    options = "--add-mapping", fit.mapping.namespace, fit.mapping.source, fit.mapping.target
    return SuggestedCommand(
        f"Map them to {fit.mapping.target} in the datastore {fit.datastore.name}.",
        shell_command("datastore change", [fit.datastore.name], options),
        len(fit.matches),
        tuple(f"{name} would be {container}" for name, container in list(fit.matches.items())[:MAX_EXAMPLES]),
        SuggestedEdit(fit.datastore.name, mapping=fit.mapping),
    )


def _alias_suggestion(namespace: str, key: _Key, names: LiveNames) -> Suggestion:
    choices = []
    for container in key.containers:
        datastore = names.datastores.by_id[container.datastore]
        alias = NewAlias(Ref(namespace, key.name), Ref(datastore.namespaces[0], container.name), "Their names match")
        options = "--namespace", namespace, "--same-as-namespace", datastore.namespaces[0]
        command = shell_command("alias add", [key.name, container.name], (*options, "--reason", alias.reason))
        effect = f"Make it an alias of {container.name} in the datastore {datastore.name}."
        choices.append(SuggestedCommand(effect, command, 1, (), SuggestedEdit(datastore.name, alias=alias)))
    evidence = f"The external reference {key.name} in {namespace} ends like the name of a container."
    return suggestion("alias", namespace, 1, evidence, choices)
