import runpy
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from databricks.bundles.jobs import Job

import microtopics as mt

ROOT = Path(__file__).parents[2]


class Widgets(dict):
    def text(self, name, default, *choices):
        self.setdefault(name, default)

    dropdown = text


@pytest.mark.long
def test_the_notebooks_run_in_order_on_a_catalog_store(apache_spark, tmp_path):
    spark = apache_spark
    (tmp_path / "late.csv").write_text("id,text,parent_id\nlate,sandbags at the flooded bridge #flood,0-0\n")
    widgets = Widgets(store="spark_catalog.notebooks", folder=str(tmp_path), input=str(tmp_path / "late.csv"))
    notebooks = sorted((ROOT / "notebooks").glob("[1-5]_*.py"))  # test_briefing.py runs the last, without a JVM
    assert len(notebooks) == 5

    def run(notebook):
        assert notebook.read_text().startswith("# Databricks notebook source\n")
        shown = []
        runpy.run_path(
            str(notebook),
            {
                "spark": spark,
                "dbutils": SimpleNamespace(widgets=widgets),
                "display": lambda frame: shown.append(frame.collect()),
                "displayHTML": shown.append,
            },
        )
        assert shown[-1], notebook.name

    for notebook in notebooks:
        run(notebook)
    store = mt.Store(spark, "spark_catalog.notebooks")
    streamed = store.last_run()
    assert spark.table("spark_catalog.notebooks.post_topics").count() == 3003
    assert [row.command for row in store.table("runs").orderBy("run").collect()[-2:]] == ["threads", "refresh"]

    # As if the stream had died after the refresh, and before it noted that the batch was done.
    for name in ("0", ".0.crc"):
        (tmp_path / "checkpoint" / "commits" / name).unlink(missing_ok=True)
    run(notebooks[-1])
    assert (tmp_path / "checkpoint" / "commits" / "0").exists()
    assert store.last_run() == streamed


def test_the_bundles_job_fits_databricks_schema_and_names_the_real_entry_point():
    bundle = yaml.safe_load((ROOT / "databricks.yml").read_text())
    job = Job.from_dict(bundle["resources"]["jobs"]["nightly_refresh"])  # refuses unknown and mistyped fields
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    task = job.tasks[0].python_wheel_task
    assert job.schedule.quartz_cron_expression
    assert task.package_name == project["name"]
    assert task.entry_point in project["scripts"]
    assert not any("spark" in dependency for dependency in project["dependencies"])
