"""What a whole run is compared with: `bare OUT`, or `mllib INPUT OUT`."""

import sys

from pyspark.sql import SparkSession

from microtopics.engine.spark import DELTA, local_options


def bare(out):
    """A start of Spark as Delta's documentation gives it, and one Delta write."""
    from delta import configure_spark_with_delta_pip

    ivy = {key: value for key, value in local_options().items() if key == "spark.jars.ivySettings"}
    builder = SparkSession.builder.master("local[*]").config(map=DELTA | ivy)
    configure_spark_with_delta_pip(builder).getOrCreate().range(1000).write.format("delta").save(out)


def with_words(posts):
    from pyspark.ml.feature import RegexTokenizer, StopWordsRemover

    tokens = RegexTokenizer(inputCol="text", outputCol="tokens", pattern=r"\W+").transform(posts)
    return StopWordsRemover(inputCol="tokens", outputCol="words").transform(tokens)


def mllib(posts, out):
    from pyspark.ml.clustering import LDA
    from pyspark.ml.feature import CountVectorizer

    spark = SparkSession.builder.master("local[*]").config("spark.driver.memory", "8g").getOrCreate()
    words = with_words(spark.read.parquet(posts))
    counter = CountVectorizer(inputCol="words", outputCol="features", minDF=10, vocabSize=30_000).fit(words)
    counts = counter.transform(words).select("id", "features").cache()
    model = LDA(k=100, maxIter=20, optimizer="online", seed=1).fit(counts)
    model.transform(counts).select("id", "topicDistribution").write.parquet(out)


if __name__ == "__main__":
    {"bare": bare, "mllib": mllib}[sys.argv[1]](*sys.argv[2:])
