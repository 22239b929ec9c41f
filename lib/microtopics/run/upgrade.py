"""What the first run of this release does to a store of an older format."""

from pyspark.sql import functions as F

from microtopics.enrichment.analysis import PAGE_TEXT, WRITTEN_TEXT, analyse_posts, count_words
from microtopics.run.work import Work
from microtopics.store.lake import Lake
from microtopics.store.runs import Run

_LETTER_RUN = r"(?iu)(\p{L})\1\1"


def upgrade(work: Work, lake: Lake, previous: Run) -> None:
    """Restate the stored tables as this release would have left them. The stages then go on from those."""
    for name in lake.outdated_tables(previous):
        work.draft.restate(name, work.draft.stored(name))
    if previous.format_version < 2:
        _read_words_again(work)


def _read_words_again(work: Work) -> None:
    """Format 1 cut PPP to "pp", and kept no capitals. The model keeps its own terms until it is trained again."""
    posts, settings = work.draft.stored("posts"), work.config.text
    texts = posts.selectExpr(f"{WRITTEN_TEXT} AS text").union(work.draft.stored("pages").selectExpr(PAGE_TEXT))
    work.draft.restate("words", work.hold(count_words(texts, settings)))
    has_run = F.coalesce(F.col("text").rlike(_LETTER_RUN), F.lit(False))
    reread = analyse_posts(posts.where(has_run), settings).select("id", "terms", "fingerprint")
    mended = posts.drop("terms", "fingerprint").join(reread, "id", "inner")
    work.draft.restate("posts", posts.where(~has_run).unionByName(work.hold(mended)))
