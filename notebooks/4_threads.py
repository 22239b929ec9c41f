# Databricks notebook source
# MAGIC %md
# MAGIC # Threads
# MAGIC Every run cleans reply threads. First, the replies that cleaning found off topic, beside their threads' heads.

# COMMAND ----------

from pyspark.sql import functions as F

import microtopics as mt

dbutils.widgets.text("store", "main.microtopics_demo")
store = mt.Store(spark, dbutils.widgets.get("store"))

posts = store.table("posts")
heads = posts.select(F.col("id").alias("thread_id"), F.col("text").alias("head"))
dropped = store.table("thread_posts").where("NOT kept").join(posts.select("id", "text"), "id")
display(dropped.join(heads, "thread_id", "left").select("head", "text", "relevance").orderBy("relevance").limit(20))

# COMMAND ----------

# MAGIC %md Then topics of whole threads, found by clustering their merged texts (TAT).

# COMMAND ----------

store.threads()
found = store.table("thread_topics").join(heads, "thread_id", "left")
display(found.groupBy("topic").agg(F.count("*").alias("threads"), F.max("head").alias("example")).orderBy("topic"))
