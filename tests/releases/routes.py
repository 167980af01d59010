"""What a client written against one OpenAPI document would trip over in another."""

from dataclasses import dataclass, field

UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")
LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems")
ANY = "any"


@dataclass
class Place:
    """All that a schema allows at one place in a document."""

    required: bool
    values: set = field(default_factory=set)  # types, and the members of enumerations as (type, member)
    bounds: dict = field(default_factory=dict)
    default: object = None

    def allows(self, value):
        kind = value[0] if isinstance(value, tuple) else value
        return not self.values.isdisjoint({value, kind, ANY, "number" if kind == "integer" else ANY})


def broken(old, new):
    for path, operations in old["paths"].items():
        for method, was in operations.items():
            if (now := new["paths"].get(path, {}).get(method)) is None:
                yield f"{method} {path} is gone"
                continue
            faults = [f"the role {role} is refused" for role in _roles(was) - _roles(now)]
            faults += _in_requests(_places(old, _request(was)), _places(new, _request(now)))
            faults += _in_answers(_places(old, _answers(was)), _places(new, _answers(now)))
            yield from (f"{method} {path}: {fault}" for fault in faults)


def _in_requests(old, new):
    for name, was in old.items():
        if (now := new.get(name)) is None:
            yield f"{name} is gone"
            continue
        yield from (f"{name} no longer takes {value}" for value in was.values if not now.allows(value))
        yield from (f"{name} has a tighter {key}" for key, to in now.bounds.items() if to < was.bounds.get(key, to + 1))
        if now.default != was.default:
            yield f"{name} has another default"
    for name, now in new.items():
        holder = name.rpartition(".")[0]
        if now.required and (not holder or holder in old) and not (name in old and old[name].required):
            yield f"{name} is now needed"


def _in_answers(old, new):
    """An enumeration may gain members, and an object keys."""
    for name, was in old.items():
        if (now := new.get(name)) is None:
            yield f"{name} is gone"
            continue
        if was.required and not now.required:
            yield f"{name} may now be missing"
        if ANY not in was.values:
            yield from (f"{name} may now be {kind}" for kind in _types(now) - _types(was))


def _types(place):
    return {value[0] if isinstance(value, tuple) else value for value in place.values}


def _roles(operation):
    return set(operation["description"].rpartition("Roles: ")[2].rstrip(".").split(", "))


def _request(operation):
    parts = [(one["name"], one["schema"], one["required"]) for one in operation["parameters"]]
    bodies = operation.get("requestBody", {}).get("content", {})
    return parts + [("the body", content["schema"], True) for content in bodies.values()]


def _answers(operation):
    return [
        (f"{status} {media_type}", content["schema"], True)
        for status, answer in operation["responses"].items()
        for media_type, content in answer.get("content", {"": {"schema": {}}}).items()
    ]


def _places(document, roots):
    found = {}

    def visit(name, schema, required, within):
        place = found.setdefault(name, Place(required))
        place.default = schema.get("default", place.default)
        if reference := schema.get("$ref"):
            if reference not in within:
                visit(
                    name,
                    document["components"]["schemas"][reference.rpartition("/")[2]],
                    required,
                    {*within, reference},
                )
            return
        for option in schema.get("anyOf", ()):
            visit(name, option, required, within)
        if "enum" in schema:
            place.values.update(("string" if isinstance(one, str) else "integer", one) for one in schema["enum"])
        elif "anyOf" not in schema:
            place.values.add(schema.get("type", ANY))
        place.bounds |= {key: schema[key] for key in UPPER_BOUNDS if key in schema}
        place.bounds |= {key: -schema[key] for key in LOWER_BOUNDS if key in schema}  # so that less is tighter
        members = {"[]": schema.get("items"), "*": schema.get("additionalProperties")} | schema.get("properties", {})
        for key, member in (members | dict(enumerate(schema.get("prefixItems", ())))).items():
            if isinstance(member, dict):
                visit(f"{name}.{key}", member, key in schema.get("required", ()), within)

    for root in roots:
        visit(*root, set())
    return found
