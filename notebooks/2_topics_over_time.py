# Databricks notebook source
# MAGIC %md
# MAGIC # Topics over time
# MAGIC Reads a store, such as the one from the quick start.

# COMMAND ----------

from pyspark.sql import functions as F

import microtopics as mt
from microtopics.report import charts

dbutils.widgets.text("store", "main.microtopics_demo")
store = mt.Store(spark, dbutils.widgets.get("store"))
displayHTML(charts.timeline_chart(store.report_data()).to_html())

# COMMAND ----------

# MAGIC %md The day on which each topic peaked.

# COMMAND ----------

peaks = store.table("topic_days").groupBy("topic").agg(F.max_by("day", "posts").alias("peak"))
display(store.topics().join(peaks, "topic").select("topic", "name", "posts", "peak").orderBy("peak"))

# COMMAND ----------

# MAGIC %md What the busiest hashtag was about, day by day.

# COMMAND ----------

busiest = store.table("hashtag_days").groupBy("hashtag").agg(F.sum("posts").alias("posts"))
terms = store.table("hashtag_terms").join(busiest.orderBy(F.desc("posts")).limit(1), "hashtag")
display(
    terms.where("rank <= 5").groupBy("hashtag", "day").pivot("rank", [1, 2, 3, 4, 5]).agg(F.first("term")).sort("day")
)
