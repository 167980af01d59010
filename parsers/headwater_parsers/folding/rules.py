"""Decide which names are folded, given what people have set up."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

from headwater_parsers.claims import Ref
from headwater_parsers.folding.paths import fold_path
from headwater_parsers.folding.run_parts import has_uuid, replace_run_parts
from headwater_parsers.names import is_table_name, normalise, normalise_namespace
from headwater_parsers.sqlmesh.table_names import model_of
from headwater_parsers.staging.names import is_staging

_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


@dataclass(frozen=True)
class Folding:
    """The exceptions to folding. Each pattern is a glob, and may match a name or what it would be folded into."""

    unfolded_datasets: tuple[Ref, ...] = ()
    unfolded_jobs: tuple[Ref, ...] = ()
    kept_folders: tuple[Ref, ...] = ()  # the paths of registered datastores, which must not lose their own names

    @lru_cache(maxsize=16_384)  # noqa: B019, since equal instances share their entries and there are few
    def dataset(self, ref: Ref) -> Ref:
        """Return the name of the dataset that a normalised name stands for. Dates are folded only in paths."""
        if is_staging(ref):  # its name is needed to find the run that loads it
            return ref
        if is_table_name(ref):
            folded = model_of(ref)
        else:
            folders = (folder.name for folder in self.kept_folders if _is_inside(ref, folder))
            folded = Ref(ref.namespace, fold_path(ref.name, max(folders, key=len, default="")))
        return ref if folded == ref or _matches(self.unfolded_datasets, ref, folded) else folded

    def job(self, job: Ref, outputs: Sequence[Ref] = ()) -> Ref:
        """Return the job that a run belongs to, given the names that the run used for its job and its outputs.

        A name with no word left, such as Trino's query id, would join unrelated queries, so it gets the output's name.
        A bare uuid is kept, because it may as well be a job's permanent id.
        """
        written = sorted(map(normalise, outputs))
        name = replace_run_parts(self._with_folded_output(job.name, written[0]) if written else job.name)
        has_words = any(map(str.isalpha, name))
        if name == job.name or (not has_words and has_uuid(job.name)):
            return job
        if written and not has_words:
            name = f"{name}.{min(map(self.dataset, written)).name}"
        folded = Ref(job.namespace, name)
        return job if _matches(self.unfolded_jobs, job, folded) else folded

    def _with_folded_output(self, name: str, output: Ref) -> str:
        """Spark ends a job's name with its output's last two folders, which may be only a month and a day: `02_03`."""
        start, dot, ending = name.rpartition(".")
        folded = self.dataset(output)
        if dot and folded != output and _words(ending) == _words(_last_two_folders(output)):
            return f"{start}.{_last_two_folders(folded)}"
        return name


def _last_two_folders(ref: Ref) -> str:
    return "_".join(ref.name.strip("/").split("/")[-2:])


def _words(text: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", text.lower())


def _is_inside(ref: Ref, folder: Ref) -> bool:
    return ref.namespace == folder.namespace and f"{ref.name}/".startswith(f"{folder.name}/")


def _matches(patterns: Sequence[Ref], ref: Ref, folded: Ref) -> bool:
    return any(
        (fnmatchcase(ref.namespace, pattern.namespace) or ref.namespace == normalise_namespace(pattern.namespace))
        and (fnmatchcase(ref.name, pattern.name) or fnmatchcase(folded.name, pattern.name))
        for pattern in patterns
    )
