"""Mappings, which turn the names that a tool uses into the names of a datastore."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

from msgspec import Meta, Struct, field

from headwater.model.errors import Invalid
from headwater_parsers.names import join_name
from headwater_parsers.platforms import Platform, platform_of

_TOKEN = re.compile(r"\{(?P<placeholder>[A-Za-z_]\w*)(?P<star>\*?)\}|(?P<text>\{\{|\}\}|[^{}]+)|(?P<stray>.)")
MAX_TEMPLATE_LENGTH = 500
TemplateText = Annotated[str, Meta(min_length=1, max_length=MAX_TEMPLATE_LENGTH)]


class NameMapping(Struct, frozen=True, forbid_unknown_fields=True):
    """A rule that a name in `namespace` which matches `from` is the dataset that the datastore calls `to`."""

    namespace: Annotated[str, Meta(min_length=1, description="The namespace of the tool's names.")]
    source: Annotated[TemplateText, Meta(description="The form of the tool's names, such as `{schema}/{table}`.")] = (
        field(name="from")
    )
    target: Annotated[TemplateText, Meta(description="The datastore's name, such as `shop.{schema}.{table}`.")] = field(
        name="to"
    )

    def __str__(self) -> str:
        return f"{self.source} in {self.namespace} to {self.target}"


@dataclass(frozen=True, slots=True)
class NameTemplate:
    """A parsed template. `a/{x}.{y}` has the texts `a/`, `.` and an empty one, around the placeholders `x` and `y`."""

    texts: tuple[str, ...]
    placeholders: tuple[str, ...]
    is_open_ended: bool  # its last placeholder has a star

    @classmethod
    def parse(cls, template: str, location: str) -> "NameTemplate":
        """Parse a template, or raise `Invalid` with a message that begins with `location`."""
        texts, placeholders, is_open_ended = [""], [], False
        if not template.isprintable() or not template.strip():
            raise Invalid(f"{location}: {template!r} is blank or has a control character", field=location)
        for token in _TOKEN.finditer(template):
            if token["stray"]:
                raise Invalid(
                    f"{location}: the {token['stray']} at character {token.start() + 1} of {template!r} is not part of "
                    "a placeholder; write a placeholder as {table}, and a brace itself as {{ or }}",
                    field=location,
                )
            if text := token["text"]:
                texts[-1] += text[0] if text in ("{{", "}}") else text
            elif is_open_ended:
                raise Invalid(f"{location}: only the last placeholder of {template!r} may have a star", field=location)
            else:
                texts.append("")
                placeholders.append(token["placeholder"])
                is_open_ended = bool(token["star"])
        return cls(tuple(texts), tuple(placeholders), is_open_ended)

    def fill(self, values: dict[str, str]) -> str:
        """Return the template with each placeholder replaced by its value."""
        pairs = zip(self.placeholders, self.texts[1:], strict=True)
        return self.texts[0] + "".join(values[placeholder] + text for placeholder, text in pairs)


@dataclass(frozen=True, slots=True)
class CompiledMapping:
    """A mapping that is ready to be applied."""

    source: NameTemplate
    target: NameTemplate
    pattern: re.Pattern[str]

    def apply(self, name: str, platform: Platform) -> str | None:
        """Return the name on the datastore's platform, or None if the mapping does not match."""
        if not (match := self.pattern.fullmatch(name)):
            return None
        values = dict(zip(self.source.placeholders, match.groups(), strict=True))
        texts = "".join(self.target.texts)
        has_every_part = platform.style == "table" and texts.count(".") >= platform.depth - 1
        if has_every_part and '"' not in name + texts:  # a dot in a value then belongs to its part, which needs quotes
            masked = self.target.fill({key: value.replace(".", "\0") for key, value in values.items()})
            return join_name(part.replace("\0", ".") for part in masked.split("."))
        return self.target.fill(values)

    @property
    def specificity(self) -> tuple[int, bool]:
        """A sort key that is greater for a mapping that matches fewer names."""
        return sum(map(len, self.source.texts)), not self.source.is_open_ended

    def fixed_by(self, database: str | None, schema: str | None) -> frozenset[tuple[int, str]]:
        """Return the position and value of each placeholder of `from` that a datastore's scope allows one value for."""
        positions = {key: f"\0{index}" for index, key in enumerate(self.source.placeholders)}
        qualifiers = self.target.fill(positions).split(".")[:-1]
        return frozenset(
            (int(part[1:]), value.lower())
            for parts, value in ((qualifiers[:1], database), (qualifiers[-1:], schema))
            for part in parts
            if value and part in positions.values()
        )


@lru_cache(maxsize=4096)
def compile_mapping(mapping: NameMapping, location: str = "mapping") -> CompiledMapping:
    """Check a mapping and prepare it, or raise `Invalid` with a message that begins with `location`."""
    source = NameTemplate.parse(mapping.source, f"{location}.from")
    target = NameTemplate.parse(mapping.target, f"{location}.to")
    if "" in source.texts[1:-1]:
        raise Invalid(
            f"{location}.from: two placeholders of {mapping.source!r} have no text between them",
            field=f"{location}.from",
        )
    if repeated := [key for key in source.placeholders if source.placeholders.count(key) > 1]:
        raise Invalid(
            f"{location}.from: {{{repeated[0]}}} occurs twice in {mapping.source!r}", field=f"{location}.from"
        )
    if unknown := [key for key in target.placeholders if key not in source.placeholders]:
        known = ", ".join(f"{{{key}}}" for key in source.placeholders) or "no placeholder"
        raise Invalid(
            f"{location}.to: {{{unknown[0]}}} is not in `from`, which has {known}",
            field=f"{location}.to",
            message=f"{{{unknown[0]}}} is not in the tool's names, which have {known}",
        )
    if source.placeholders and not target.placeholders:
        raise Invalid(
            f"{location}.to: {mapping.target!r} has no placeholder, so all the names would be one dataset",
            field=f"{location}.to",
        )
    return CompiledMapping(source, target, _pattern_of(source, platform_of(mapping.namespace)))


def _pattern_of(template: NameTemplate, platform: Platform) -> re.Pattern[str]:
    """Each placeholder ends at the first place where its next text fits. Atomic groups keep the time linear."""
    character = "[^/.]" if "." in "".join(template.texts[1:-1]) else "[^/]"
    first, *others = map(re.escape, template.texts)
    steps = [f"(?>({character}+?){text})" for text in others[:-1]]
    steps += [f"({'.' if template.is_open_ended else character}+){text}" for text in others[-1:]]
    return re.compile(first + "".join(steps), re.DOTALL | (re.NOFLAG if platform.case == "kept" else re.IGNORECASE))
