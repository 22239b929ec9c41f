# Databricks notebook source
# MAGIC %md
# MAGIC # From posts to a briefing
# MAGIC What do two parties talk about, and where do they differ? Every step is a method of `Store`, and also a command.
# MAGIC
# MAGIC The posts are synthetic: 60 made-up legislators of two made-up parties. `briefing_store` must be a new store.

# COMMAND ----------

import random
from datetime import datetime, timedelta
from html import escape

import microtopics as mt

dbutils.widgets.text("briefing_store", "main.microtopics_briefing")

# For each subject: how much the parties Lake and Hill post on it, how posts begin, and what they go on with.
SUBJECTS = [
    (9, 2, "Protect coverage for pre-existing conditions", "patients,insurers,premiums,doctors,clinics,nurses"),
    (8, 2, "We must act on climate change", "emissions,wildfires,drought,solar panels,pollution,glaciers"),
    (2, 9, "Secure the southern border", "patrol agents,smugglers,crossings,asylum claims,fences,visas"),
    (3, 8, "Stand up for small businesses", "owners,loans,payrolls,shops,permits,customers"),
    (4, 4, "Honor our military veterans", "troops,medals,pensions,sailors,memorials,soldiers"),
    (3, 3, "Happy birthday to a dear colleague", "cake,candles,presents,cheers,balloons,songs"),
]
HOUSING = ["affordable housing", "rent", "eviction"]  # a small subject, inside the posts on business


def made_up_posts(chance):
    for member in range(60):
        habits = [subject[member % 2] * chance.uniform(0.4, 1.6) for subject in SUBJECTS]
        for number, (*_, start, words) in enumerate(chance.choices(SUBJECTS, habits, k=20)):
            things = chance.sample(words.split(","), 3)
            if "businesses" in start and chance.random() < 0.2:
                start, things = "Workers need a home", [*chance.sample(HOUSING, 2), things[0]]
            time = datetime(2025, 1, 1) + timedelta(days=chance.uniform(0, 180))
            text, likes = "{}: {}, {} and {}.".format(start, *things), round(chance.lognormvariate(3, 1))
            yield f"{member}-{number}", f"member{member}", time, text, ["Lake", "Hill"][member % 2], likes


columns = "id string, author string, created_at timestamp, text string, party string, likes int"
posts = spark.createDataFrame(list(made_up_posts(random.Random(1))), columns)

# COMMAND ----------

# MAGIC %md ## Find the topics, and keep the columns to compare by

# COMMAND ----------

store = mt.Store(spark, dbutils.widgets.get("briefing_store"), topics=6, keep="party,likes")
store.run(posts)
display(store.topics().select("topic", "name", "share"))

# COMMAND ----------

# MAGIC %md
# MAGIC ## Make them the briefing's topics
# MAGIC A search shows that housing has no topic of its own, so a seed gives it one. Greetings are no policy, and go.
# MAGIC Housing and business become one theme.

# COMMAND ----------

display(store.search("families cannot afford a place to live", 5))
store.seed("housing", *HOUSING)


def topic_of(query):
    return store.search(query, 1).first().topic


store.drop(topic_of("birthday wishes"))
store.name_topics({topic_of("health insurance"): "health care"})
store.move(topic_of("small firms"), topic_of("affordable housing"), to="economy")

# COMMAND ----------

# MAGIC %md
# MAGIC ## Compare the parties
# MAGIC The intervals treat the legislators, and not their posts, as the sample.

# COMMAND ----------

by_party = store.breakdown("party")
display(by_party)
display(store.breakdown("party", weight="likes").select("group", "name", "share", "low", "high"))
display(store.breakdown("party", "themes", per="quarter").where("name = 'economy'"))

# COMMAND ----------

# MAGIC %md ## The briefing

# COMMAND ----------

leads = {row.topic: row for row in by_party.collect() if row.is_clear and row.difference > 0}
page = "<h1>What the parties talk about</h1><p>The posts are synthetic.</p>"
for topic in store.topics().where("posts > 0").collect():
    finding = "The parties do not differ clearly."
    if lead := leads.get(topic.topic):
        finding = f"{lead.group} gives it {lead.share:.0%} of its posts, and the other party {lead.others_share:.0%}."
    quote = store.search(topic.name, 1, topics=topic.topic).first()
    page += f"<h2>{escape(topic.name)} ({topic.share:.0%})</h2><p>{escape(finding)}</p>"
    page += f"<blockquote>{escape(quote.text)} ({escape(quote.author)}, {quote.day})</blockquote>"
displayHTML(page)
