"""What the steps of one batch share, and what each step hands to the next.

Every step takes the `Batch` and the ids that it works on, and returns a `Dirty` that names what it put out of date:

    step                reads from Dirty                         returns as Dirty
    run_tasks           -                                        any
    write_claims        -                                        names, pairs
    finish_retirements  -                                        names, pairs, redated_templates
    resolve_names       names                                    assets, regrouped_assets
    recompute_assets    assets, redated_templates                tier_1_changed
    update_connections  pairs, regrouped_assets, tier_1_changed  -

Any step may also add to `Batch.changes`. Only the last steps, `record_changes` and `queue_review`, read that.
"""

from collections.abc import Set
from dataclasses import dataclass, field

from headwater.backend.cache import WeightedCache
from headwater.backend.store.database import DbConnection
from headwater.model.datastores import Datastores
from headwater.model.exclusions import Exclusions
from headwater.model.settings import Limits
from headwater_parsers.claims import Field
from headwater_parsers.folding import Folding
from headwater_parsers.openlineage.content_summary import ContentSummariser, ContentSummary

SummaryCache = WeightedCache[bytes, ContentSummary]


@dataclass(frozen=True, kw_only=True)
class Dirty:
    """The ids of what is out of date. Combine two with `|`."""

    redated_templates: Set[int] = frozenset()  # their dates moved
    names: Set[int] = frozenset()  # they are new, or their claims or their datastore changed
    assets: Set[int] = frozenset()  # their names or claims changed
    regrouped_assets: Set[int] = frozenset()  # they gained or lost a name or an exclusion, so their evidence may move
    pairs: Set[tuple[int, int]] = frozenset()  # the evidence between these two assets changed
    tier_1_changed: Set[int] = frozenset()  # assets that entered or left tier 1

    def __or__(self, other: "Dirty") -> "Dirty":
        return Dirty(**{name: ids | getattr(other, name) for name, ids in vars(self).items()})


@dataclass
class GraphChanges:
    """What a batch has changed, for the counts in `graph_stats` and for the servers' read caches."""

    # How much each count has grown. A prune makes them negative.
    events: int = 0
    runs: int = 0
    assets: int = 0
    connections: int = 0

    gaps_changed: bool = False
    connections_changed: bool = False
    changed_assets: set[int] = field(default_factory=set)  # more than their dates may have changed
    rewritten_assets: set[int] = field(default_factory=set)  # their own rows changed
    rewired_assets: set[int] = field(default_factory=set)  # they gained or lost an upstream connection


@dataclass
class WriterCache:
    """What a writer keeps between batches. Each key is a hash of its value's source, so nothing here can go stale."""

    field_lists: WeightedCache[bytes, tuple[Field, ...]] = field(default_factory=lambda: WeightedCache(200_000))
    _summaries: dict[Folding, tuple[ContentSummariser, SummaryCache]] = field(default_factory=dict)

    def content_summaries(self, folding: Folding) -> tuple[ContentSummariser, SummaryCache]:
        """Return the summariser for this folding and its summaries by content, and forget any others."""
        if folding not in self._summaries:
            self._summaries = {folding: (ContentSummariser(folding), WeightedCache(100_000))}
        return self._summaries[folding]

    def put_field_list(self, key: bytes, fields: tuple[Field, ...]) -> None:
        """Cache a list of fields, weighted by its length."""
        self.field_lists.put(key, fields, 1 + len(fields))


@dataclass
class Batch:
    """One transaction of the writer."""

    db: DbConnection
    limits: Limits
    cache: WriterCache
    datastores: Datastores  # `apply_declarations` reloads them when an inventory's time changes
    exclusions: Exclusions
    changes: GraphChanges = field(default_factory=GraphChanges)
    loads_history: bool = False  # it has so many statements that more are likely to follow
