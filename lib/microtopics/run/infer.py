"""Labels for posts that stay outside the store."""

import os
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics.distributed.labels import label_posts
from microtopics.distributed.meaning import read_meaning, space_under
from microtopics.engine.frames import hold_in, hold_in_memory
from microtopics.enrichment.entities.finder import match_entities
from microtopics.enrichment.page_terms import score_pages
from microtopics.enrichment.surroundings import Surroundings
from microtopics.model.storage import load_model
from microtopics.progress import Progress
from microtopics.run.plan import Plan
from microtopics.run.update import take_in
from microtopics.run.warming import warming_up
from microtopics.run.work import Work
from microtopics.store.draft import Draft
from microtopics.store.lake import Lake
from microtopics.tables import pages as linked_pages
from microtopics.tables import posts as arrivals
from microtopics.tables.entities import given_entities, linked_entities
from microtopics.tables.model import surroundings


class Inferred(NamedTuple):
    labels: DataFrame
    counts: Counter[str]


def infer(plan: Plan, lake: Lake, vectors: bool, progress: Progress) -> Inferred:
    """Pages are scored, and names found, by what the store knows, so that a label never depends on its batch."""
    run, config, spark = plan.previous, plan.config, lake.tables.spark
    assert run is not None
    # Serverless compute can hold nothing in memory. The next run clears the scratch files.
    hold = partial(hold_in, lake.scratch) if os.environ.get("IS_SERVERLESS") else hold_in_memory
    work = Work(spark, config, Draft(spark), hold, progress)
    with warming_up(spark):
        take_in(work, plan.inputs)
        arrivals.link_posts(work)
        linked_pages.gather_pages(work)
    posts, entities, known = work.new, given_entities(work.new), Surroundings()
    if "pages" in run.state["holds"]:
        url_terms, pages = lake.scan("url_terms", run), lake.scan("pages", run)
        if work.new_pages is not None:
            unknown = work.new_pages.join(url_terms, "url", "left_anti")
            url_terms = url_terms.union(score_pages(unknown, config.enrichment.page_terms, config.text, pages))
            pages = pages.join(unknown, "url", "left_anti").unionByName(unknown)
        known = Surroundings(url_terms=url_terms, pages=pages)
    model = load_model(lake.model_file(run))
    work.meaning = read_meaning(space_under(model.space, config.model.encoder), known.enrich(posts), hold)
    arrivals.clean(work)
    if config.entities.enabled:
        matched = match_entities(posts, lake.scan("entity_names", run), config.entities)
        entities = entities.union(matched.withColumn("source", F.lit("post")))
        entities = entities.union(linked_entities(posts, lake.scan("page_entities", run)))
    known = replace(
        surroundings(work),
        url_terms=known.url_terms,
        post_entities=entities if "entities" in run.state["holds"] else None,
    )
    labels = label_posts(model, work.meaning.added_to(known.enrich(posts)), vectors)
    names = spark.createDataFrame(lake.collect("topics", run).select(["topic", "name"]))
    others = [column for column in labels.columns if column not in ("id", "topic")]
    return Inferred(
        labels.join(F.broadcast(names), "topic", "left").select("id", "topic", "name", *others), work.counts
    )
