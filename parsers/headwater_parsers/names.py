"""Bring the spellings of a dataset's name to one form, changing only what is certain."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from headwater_parsers.claims import Ref
from headwater_parsers.platforms import UNKNOWN, Platform, platform_of

_URL = re.compile(r"(?:jdbc:)?([a-z][\w+.-]*)://([^/?]*)([^?]*)(\?.*)?", re.IGNORECASE | re.DOTALL)
_PART = re.compile(r'"((?:[^"]|"")*)"(?=\.|\Z)|`([^`]*)`(?=\.|\Z)|\[([^\]]*)\](?=\.|\Z)|([^.]*)')
_NEEDS_QUOTES = re.compile(r'\.|\A["`\[\s]|\s\Z')
_PART_FILE = re.compile(r"part-.*|\*.*|\d+_\d+", re.DOTALL)
_SNOWFLAKE_HOST = re.compile(r"\.snowflakecomputing\.(?:com|cn)\Z|\.privatelink(?:\.aws)?(?=\.|\Z)")
_AWS_REGION = re.compile(r"[^.]+\.[a-z]{2}(?:-gov)?-[a-z]+-\d")
_CONTAINER_IN_HOST = ("abfss", "wasbs")  # `container@account` is no credential


def storable(text: str) -> str:
    """Text as Postgres can hold it, which is without NUL."""
    return text.replace("\0", "\ufffd")


def split_name(name: str) -> list[str]:
    """The parts of a dotted name, without their quotes."""
    if not ('"' in name or "`" in name or "[" in name):
        return name.split(".")
    parts: list[str] = []
    at = 0
    while at <= len(name) and (match := _PART.match(name, at)):
        quoted, ticked, bracketed, plain = match.groups()
        if ticked is not None:
            parts += ticked.split(".")  # BigQuery quotes a whole path at once
        else:
            parts.append(quoted.replace('""', '"') if quoted is not None else bracketed or plain or "")
        at = match.end() + 1
    return parts


def join_name(parts: Iterable[str]) -> str:
    """A dotted name, with quotes only where `split_name` needs them."""
    return ".".join('"' + part.replace('"', '""') + '"' if _NEEDS_QUOTES.search(part) else part for part in parts)


def normalise_field(namespace: str, name: str) -> str:
    quoted = len(name) > 2 and name[0] + name[-1] in ('""', "``") and name[0] not in name[1:-1]
    return storable(name[1:-1] if quoted and platform_of(namespace).style == "table" else name)


def normalise_namespace(namespace: str) -> str:
    return _namespace(namespace)[0]


@lru_cache(maxsize=65_536)
def normalise(ref: Ref) -> Ref:
    """The spelling under which a name is kept. Case is left alone: see `folded`."""
    simple = ref
    for _ in range(8):  # in a malformed name, one thing taken off can bare another
        if (simpler := _simplified(simple)) == simple:
            return simple
        simple = simpler
    return Ref(storable(ref.namespace), storable(ref.name))  # too malformed for anything to be certain


def _simplified(ref: Ref) -> Ref:
    namespace, database = _namespace(ref.namespace)
    platform, name = platform_of(namespace), storable(ref.name)
    if platform.style == "table":
        parts = split_name(name.strip())
        if platform.scheme == "bigquery":
            parts[-1] = re.sub(r"(?s)(?<=.)[$@].*", "", parts[-1])  # partition and snapshot decorators
        if database and len(parts) == platform.depth - 1 and parts[0].lower() != database.lower():
            parts.insert(0, database)
        name = join_name(parts)
    elif platform.style == "path" and not _in_warehouse_folder(namespace, name):
        name = _unpartitioned(re.sub(r"/{2,}", "/", name).rstrip("/"))
        if not platform.rooted:
            name = name.lstrip("/")
        elif not platform.relative_paths and not name.startswith("/"):
            name = "/" + name
        name = name or "/"
    return Ref(namespace, name)


def folded(ref: Ref) -> Ref:
    """What the spellings of one name share before any datastore or symlink is known."""
    ref = normalise(ref)
    return Ref(ref.namespace, platform_of(ref.namespace).fold(ref.name))


def is_table_name(ref: Ref) -> bool:
    """Whether a normalised name is a table's, rather than the place where one is stored."""
    return platform_of(ref.namespace).style != "path" or _in_warehouse_folder(ref.namespace, ref.name)


def url_ref(url: str) -> Ref:
    """The dataset at a URL or a local path, such as the target of an UNLOAD."""
    if match := _URL.fullmatch(url):
        return normalise(Ref(f"{match[1]}://{match[2]}", match[3] or "/"))
    scheme, colon, path = url.partition(":")
    return normalise(Ref(scheme, path) if colon and platform_of(scheme).rooted else Ref("file", url))


def matching_datasets(parts: Sequence[str], datasets: Iterable[Sequence[Ref]]) -> list[Ref]:
    """Which of a run's own datasets a partial name can mean. Each is given by its names, and returned by the first."""
    wanted = [part.lower() for part in parts]
    found: dict[Ref, tuple[tuple[bool, bool], Ref]] = {}
    for names in datasets:
        for ref in map(normalise, names):
            own = _parts(ref)
            shared = min(len(own), len(wanted))
            if [part.lower() for part in own[-shared:]] != wanted[-shared:] or shared < min(2, len(wanted)):
                continue
            exact = own[-shared:] == list(parts[-shared:])
            if exact or platform_of(ref.namespace).case != "kept" or platform_of(ref.namespace).style != "table":
                found.setdefault(folded(names[0]), ((len(own) == len(wanted), len(own) >= len(wanted)), names[0]))
    best = max((fit for fit, _ in found.values()), default=None)
    return [ref for fit, ref in found.values() if fit == best]


class DatasetIndex:
    """A run's datasets by how their names end, so that no name is held against all of them."""

    def __init__(self, datasets: Iterable[Sequence[Ref]]) -> None:
        self._by_ending: dict[tuple[str, ...], list[Sequence[Ref]]] = {}
        for names in datasets:
            for key in {ending(_parts(normalise(ref))[-size:]) for ref in names for size in (1, 2)}:
                self._by_ending.setdefault(key, []).append(names)

    def near(self, parts: Sequence[str]) -> Sequence[Sequence[Ref]]:
        """All that `matching_datasets` can choose for a name, and perhaps more."""
        return self._by_ending.get(ending(parts), ())


def ending(parts: Sequence[str]) -> tuple[str, ...]:
    """A name's last two parts in lower case, under which its fuller and shorter spellings are indexed."""
    return tuple(part.lower() for part in parts[-2:])


def _parts(ref: Ref) -> list[str]:
    return split_name(ref.name) if is_table_name(ref) else [ref.name]


def _unpartitioned(path: str) -> str:
    """Without the `key=value` folders at its end, and a part file within them. Its first folder always stays."""
    parts, least = path.split("/"), 1 + path.startswith("/")
    while len(parts) > least:
        is_file = len(parts) > least + 1 and _PART_FILE.fullmatch(parts[-1]) and parts[-2].find("=") > 0
        if not (is_file or parts[-1].find("=") > 0):
            break
        parts.pop()
    return "/".join(parts)


def _in_warehouse_folder(namespace: str, name: str) -> bool:
    """Spark without a metastore names a table `db.table` in a namespace that is its warehouse folder."""
    return "/" not in name and "." in name and "/" in namespace.replace("://", "", 1)


@lru_cache(maxsize=4096)
def _namespace(namespace: str) -> tuple[str, str]:
    """A namespace in its normal form, and the database that its URL named, if any."""
    namespace = storable(namespace).strip()
    platform = platform_of(namespace)
    match = _URL.fullmatch(namespace)
    if not match:
        rest = namespace[4:].partition(":")[2] if namespace.lower().startswith("jdbc:") else namespace
        path = rest.partition(":")[2].rstrip("/")
        return namespace if platform is UNKNOWN else platform.scheme + (f":{path}" if path else ""), ""
    authority, path = match[2], match[3].rstrip("/")
    if not authority and path.startswith("//"):  # `file:////host/share`, whose path must not pass for a host
        path = "/" + path.lstrip("/")
    if platform.scheme not in _CONTAINER_IN_HOST:
        authority = authority.rpartition("@")[2]
    if platform is UNKNOWN:
        return f"{match[1].lower()}://{authority.lower()}{path}{match[4] or ''}", ""
    if platform.scheme == "duckdb":  # a file's path, which keeps its case
        return f"duckdb://{authority}{path}", ""
    hosts = ",".join(sorted(_host(host, platform) for host in authority.partition(";")[0].lower().split(",")))
    if not hosts:
        return platform.scheme + (f":{path}" if path else ""), ""
    if platform.scheme in ("postgres", "redshift", "mysql", "snowflake") and path.count("/") == 1:
        return f"{platform.scheme}://{hosts}", path[1:]
    return f"{platform.scheme}://{hosts}{path}", ""


def _host(host: str, platform: Platform) -> str:
    host = host.strip().removesuffix(":none").removesuffix(":")
    if platform.scheme == "snowflake":
        # Producers add us-west-1.aws to an account whose region they were not given.
        host = _SNOWFLAKE_HOST.sub("", host.removesuffix(":443"))
        return (host + ".aws" if _AWS_REGION.fullmatch(host) else host).removesuffix(".us-west-1.aws")
    if platform.scheme == "databricks":
        return host.removesuffix(":443")
    has_port = ":" in host.rpartition("]")[2]
    return f"{host}:{platform.port}" if host and platform.port and not has_port else host
