# Databricks notebook source
# MAGIC %md
# MAGIC # Scheduled refresh
# MAGIC Schedule this notebook as a job. It reads what is new in `input`, or in the store's recorded inputs if that
# MAGIC is empty. A failed run may simply be retried.

# COMMAND ----------

import microtopics as mt

dbutils.widgets.text("store", "main.microtopics_demo")
dbutils.widgets.text("input", "")
dbutils.widgets.dropdown("relabel", "no", ["no", "yes"])

store = mt.Store(spark, dbutils.widgets.get("store"))
inputs = [dbutils.widgets.get("input")] if dbutils.widgets.get("input") else []
run = store.refresh(*inputs, relabel=dbutils.widgets.get("relabel") == "yes")
print(run.counts if run else "Nothing is new.")

# COMMAND ----------

# MAGIC %md The topics that the last run added, and the runs so far.

# COMMAND ----------

topics = store.topics()
display(topics.where(topics.first_run == store.last_run().run))
display(store.table("runs").select("run", "command", "finished_at", "counts").orderBy("run"))
