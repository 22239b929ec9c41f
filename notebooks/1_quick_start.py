# Databricks notebook source
# MAGIC %md
# MAGIC # Quick start
# MAGIC Builds a store from a synthetic corpus, and labels new posts with its model.
# MAGIC
# MAGIC Install the project's wheel first, without the extra `local`. `store` is a `catalog.schema` for the tables,
# MAGIC and `folder` is a place on a volume for the synthetic input.

# COMMAND ----------

import microtopics as mt

dbutils.widgets.text("store", "main.microtopics_demo")
dbutils.widgets.text("folder", "/Volumes/main/default/scratch/microtopics")

posts, pages = mt.demo_corpus(dbutils.widgets.get("folder"))
store = mt.Store(spark, dbutils.widgets.get("store"), pages=pages)
store.refresh(posts)  # builds the store the first time, and finds nothing new after that
display(store.topics())

# COMMAND ----------

# MAGIC %md Each topic has facets: the posts' words, the linked pages' words, people, organisations and places.

# COMMAND ----------

display(store.model().topics())

# COMMAND ----------

new_posts = spark.createDataFrame(
    [("a", "The river is over the bridge, get your sandbags"), ("b", "First sourdough loaf out of the oven")],
    "id string, text string",
)
display(store.infer(new_posts))

# COMMAND ----------

displayHTML(store.report_html())
