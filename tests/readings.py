"""The reading side of a store, without the model and the other tables."""

from microtopics.config import Config
from microtopics.engine.frames import hold_in_memory
from microtopics.ingest.reader import erasure_records
from microtopics.ingest.reconciliation import FATES, settle
from microtopics.ingest.settings import InputSettings
from microtopics.run.inputs import Inputs

SETTINGS = InputSettings()


class Store:
    """What a store does with the result of `settle`."""

    def __init__(self, spark):
        self.spark, self.state = spark, {}
        self.posts = self.deleted = self.holders = None

    def read(self, *names, **options):
        """Reads these inputs even if they are unchanged."""
        config = Config(input=options)
        inputs = Inputs(names, config, config, self.state | {"sources": {}})
        counts = self._take(inputs.records(self.spark), config.input)
        self.state = inputs.state
        return counts

    def forget(self, *authors, ids=None):
        return self._take(erasure_records(self.spark, ids, authors), SETTINGS)

    def texts(self):
        rows = self.posts.select("id", "text").collect()
        assert len(rows) == len(dict(rows))
        return dict(rows)

    def _take(self, records, settings):
        settled = settle(records, settings, hold_in_memory, self.posts, self.deleted, self.holders)
        self.posts = _exchanged(self.posts, settled.removed, settled.posts)
        self.deleted = _exchanged(self.deleted, settled.deletions.select("id"), settled.deletions)
        if settled.holdings:
            self.holders = _exchanged(self.holders, settled.holdings.stale, settled.holdings.rows)
        assert sum(settled.counts[fate] for fate in FATES) == settled.counts["records"]
        return {name: count for name, count in settled.counts.items() if count and name != "records"}


def _exchanged(stored, stale, rows):
    if stored is not None:
        rows = stored.join(stale, stale.columns, "left_anti").unionByName(rows)
    return hold_in_memory(rows.coalesce(1))
