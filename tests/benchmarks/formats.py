"""Reading and tokenising each format, beside plain Spark, in one warm session. Prints Markdown rows.

python tests/benchmarks/formats.py DATA [NAME ...]

The large exports are synthetic: a real sample, repeated with new ids. The tables are a year of congress.
Plain Spark reads the file with an inferred schema, and gives its text to RegexTokenizer and StopWordsRemover.
"""

import argparse
import gzip
import json
import re
import tempfile
import warnings
from functools import partial
from pathlib import Path

import pandas as pd
from measuring import row, timed
from peer_pipelines import with_words

import microtopics as mt

POSTS, MOST_BYTES = 200_000, 400_000_000
# The sample, and where plain Spark finds the text.
EXPORTS = {
    "X v1.1": ("x_v1/stream.jsonl.gz", "text"),
    "X v2": ("x_v2/pages.jsonl", "explode(data.text)"),
    "X archive": ("x_archive/tweets.js", None),
    "Bluesky": ("bluesky/jetstream.jsonl", "commit.record.text"),
    "Mastodon": ("mastodon/timeline.json", "content"),
    "Reddit": ("reddit/comments.jsonl.gz", "body"),
}
TABLES = ("Parquet", "Delta", "CSV", "JSON Lines")
ID = re.compile(r'("(?:id|id_str|rkey|uri|name)" ?: ?"[^"\\]*)"')


def export(spark, data, name, folder):
    """The small file, the large one, and plain Spark's way to read that."""
    sample, text = data / "formats" / EXPORTS[name][0], EXPORTS[name][1]
    content = (gzip.decompress(sample.read_bytes()) if sample.suffix == ".gz" else sample.read_bytes()).decode()
    is_array = ".jsonl" not in sample.name
    lines = "\n".join(map(json.dumps, json.loads(content[content.index("[") :]))) if is_array else content.strip()
    copies = min(POSTS // mt.read_posts(spark, sample).count(), MOST_BYTES // len(lines))
    whole = "\n".join(ID.sub(rf'\g<1>{copy:05}"', lines) for copy in range(copies))
    if text is None:
        (large := folder / sample.name).write_text(f"window.YTD.tweets.part0 = [{whole.replace(chr(10), ',')}]")
        return sample, large, None
    (large := folder / "posts.jsonl").write_text(whole)
    return sample, large, lambda: spark.read.json(str(large)).selectExpr(f"{text} AS text")


def table(spark, data, name, folder):
    posts = pd.read_parquet(data / "congress" / "2020.parquet")
    small, large = str(folder / "small"), str(folder / "large")
    for path, rows in ((small, posts[:1000]), (large, posts)):
        match name:
            case "Parquet":
                rows.to_parquet(path)
            case "Delta":
                spark.createDataFrame(rows).write.format("delta").save(path)
            case "CSV":
                rows.to_csv(path, index=False)
            case "JSON Lines":
                rows.to_json(path, orient="records", lines=True, date_format="iso")
    options = {"header": True, "multiLine": True, "escape": '"', "inferSchema": True} if name == "CSV" else {}
    return small, large, partial(spark.read.load, large, name.split()[0].lower(), **options)


def ours(spark, path):
    posts = mt.read_posts(spark, path)
    posts.write.format("noop").mode("append").save()
    return posts


def plain(read):
    with_words(read().dropna(subset="text")).write.format("noop").mode("append").save()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with congress/ and formats/")
    parser.add_argument("names", nargs="*", default=[*TABLES, *EXPORTS])
    options = parser.parse_args()
    warnings.filterwarnings("ignore", ".* were unreadable")
    spark = mt.get_spark()
    warm_up = str(options.data / "congress" / "2019.parquet")
    ours(spark, warm_up), plain(partial(spark.read.parquet, warm_up))
    row("format", "small, s", "posts", "large, s", "plain Spark, s")
    row(*["---"] * 5)
    for name in options.names:
        with tempfile.TemporaryDirectory() as folder:
            small, large, read = (table if name in TABLES else export)(spark, options.data, name, Path(folder))
            small_seconds, (posts, seconds) = timed(ours, spark, small)[1], timed(ours, spark, large)
            row(name, small_seconds, f"{posts.count():,}", seconds, timed(plain, read)[1] if read else "")
