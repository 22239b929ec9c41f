"""The reading side of a store, without the model and the other tables."""

from copy import copy

from microtopics.config import Config
from microtopics.engine.frames import hold_in_memory
from microtopics.ingest.increments import Past
from microtopics.ingest.reader import erasure_records
from microtopics.ingest.reconciliation import FATES, settle
from microtopics.ingest.settings import InputSettings
from microtopics.run.inputs import Inputs

SETTINGS = InputSettings()


class Store:
    """What a store does with the result of `settle`."""

    def __init__(self, spark):
        self.spark, self.state = spark, {}
        self.posts = self.deleted = self.holders = self.rejects = None

    def read(self, *names, **options):
        """Reads these inputs even if they are unchanged."""
        config = Config(input=options)
        inputs = Inputs(names, config, config, self.state | {"sources": {}})
        counts = self._take(inputs.records(self.spark), config.input)
        self.state = inputs.state
        return counts

    def refresh(self, *names, **options):
        """Reads what has changed in these inputs. Gives None if nothing has."""
        config = Config(input=options)
        inputs = Inputs(names, config, config, self.state)
        tables = {"posts": self.posts, "deletions": self.deleted, "holders": self.holders, "rejects": self.rejects}
        records = inputs.records(self.spark, Past(tables.get, hold_in_memory))
        self.state = inputs.state
        return None if records is None else self._take(records, config.input)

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
        if settled.counts["rejects"] or settled.grown:
            kept = settled.rejects.limit(0) if self.rejects is None else self.rejects
            kept = kept.where(~kept.source.isin("", *settled.grown))
            self.rejects = hold_in_memory(kept.union(settled.rejects.exceptAll(kept)))
        assert sum(settled.counts[fate] for fate in FATES) == settled.counts["records"]
        return {name: count for name, count in settled.counts.items() if count and name != "records"}


def _exchanged(stored, stale, rows):
    if stored is not None:
        rows = (stored if stale is None else stored.join(stale, stale.columns, "left_anti")).unionByName(rows)
    return hold_in_memory(rows.coalesce(1))


class Twins:
    """A store that reads only what has changed, which must always equal one that reads its inputs whole."""

    def __init__(self, spark, **options):
        self.store, self._options = Store(spark), options

    def start(self, *names):
        self.store.refresh(*names, **self._options)

    def refresh(self, *names):
        whole = copy(self.store)
        whole.read(*names, **self._options)
        counts = self.store.refresh(*names, **self._options)
        for name in ("posts", "deleted", "holders", "rejects"):
            assert _rows(getattr(self.store, name)) == _rows(getattr(whole, name)), name
        return counts


def _rows(table):
    return [] if table is None else sorted(table.collect(), key=repr)
