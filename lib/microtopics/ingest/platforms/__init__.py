"""The exports of each platform, without Spark."""
