import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from microtopics.cli import main
from microtopics.cli.options import with_default_model
from microtopics.config import Config, load_config, parse_assignments
from microtopics.errors import UserError

ROOT = Path(__file__).parents[1]


def without_java(*arguments, folder):
    """Runs the command where any attempt to start a JVM fails."""
    environment = {**os.environ, "JAVA_HOME": str(folder / "no java")}
    command = [sys.executable, "-m", "microtopics", *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=folder, env=environment)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "absent.csv"], "absent.csv does not exist"),
        (["run", "empty.csv"], "empty"),
        (["run", "untitled.csv"], "text"),
        (["run", "posts.csv", "--topics", "0"], "model.topics cannot be"),
        (["run", "posts.csv", "--set", "model.topcs=3"], "Did you mean model.topics?"),
        (["run", "posts.csv", "--conf", "absent.toml"], "absent.toml"),
        (["refresh"], "There is no store"),
        (["topics"], "There is no store"),
        (["stage", "tfidf"], "url-tfidf"),
        (["infer", "posts.csv", "--to", "posts.csv"], "one of the inputs"),
    ],
)
def test_a_mistake_is_named_before_the_jvm_starts_and_leaves_no_trace(tmp_path, arguments, cause):
    (tmp_path / "empty.csv").write_text("")
    (tmp_path / "untitled.csv").write_text("id,colour\n1,red\n")
    (tmp_path / "posts.csv").write_text("id,text\n1,red\n")
    result = without_java(*arguments, "--out", "store", folder=tmp_path)
    assert result.returncode == 1
    assert cause in result.stderr
    assert "Traceback" not in result.stderr
    assert not (tmp_path / "store").exists()


def test_a_model_that_cannot_fit_is_refused_before_a_large_input_is_read(tmp_path):
    (tmp_path / "posts.csv").write_text("text\n" + "red kites over the hill\n" * 200_000)
    result = without_java("run", "posts.csv", "--topics", "2000", "--out", "store", folder=tmp_path)
    assert "800 MB" in result.stderr
    assert "--set model.max_terms=50000" in result.stderr
    assert not (tmp_path / "store").exists()


def test_missing_java_gets_one_sentence(tmp_path):
    result = without_java("demo", "--engine", "spark", folder=tmp_path)
    assert result.stderr.splitlines()[-1].startswith("Error: Apache Spark needs Java and none was found")


def test_help_loads_no_spark():
    check = "import sys; from microtopics.cli import main; main(['run', '--help']); sys.exit('pyspark' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("command", "listed", "unlisted"),
    [
        ("run", "--topics --fetch --ner --format --engine --set", "--to"),
        ("train", "--topics --seed --encoder", "--fetch --format"),
        ("infer", "--to --format --pages", "--topics --fetch"),
        ("name", "--out --conf", "--fetch --ner --topics --format"),
    ],
)
def test_help_lists_only_a_commands_own_options(capsys, command, listed, unlisted):
    main([command, "--help"])
    options = set(re.findall(r"--[a-z-]+", re.sub(r"\x1b\[[\d;]*m", "", capsys.readouterr().out)))
    assert options >= set(listed.split())
    assert not options & set(unlisted.split())


@pytest.mark.parametrize("command", ["train", "threads", "report", "prune"])
def test_a_script_may_give_each_step_the_same_options(tmp_path, command):
    with pytest.raises(SystemExit, match="There is no store"):
        main([command, "--out", str(tmp_path / "store"), "--topics", "8", "--timezone", "UTC", "--ner"])


def test_a_bare_ner_takes_the_default_model():
    assert with_default_model(["--ner", "--out", "x", "--ner"]) == [
        "--ner=default",
        "--out",
        "x",
        "--ner=default",
    ]
    assert with_default_model(["--ner", "some/model"]) == ["--ner", "some/model"]


def test_options_win_over_the_file_and_both_over_the_store(tmp_path):
    (tmp_path / "own.toml").write_text(
        "[model]\ntopics = 5\nseed = 1\n[spark]\ndriver.memory = '8g'\nui.enabled = true"
    )
    asked = load_config(tmp_path / "own.toml", {"topics": "7", **parse_assignments(["input.timezone=Asia/Tokyo"])})
    config = asked.over(load_config(None, {"seed": 9, "model.decay": 0.5}).lasting())
    assert (config.model.topics, config.model.seed, config.model.decay) == (7, 1, 0.5)
    assert config.input.timezone == "Asia/Tokyo"
    assert config.spark == {"driver.memory": "8g", "ui.enabled": "true"}


def test_a_store_remembers_neither_fetching_nor_sparks_options():
    remembered = Config().over(load_config(None, {"fetch": True, "spark.hadoop.secret": "x"}).lasting())
    assert not remembered.fetch.enabled
    assert not remembered.spark


def test_an_assignment_needs_a_value():
    with pytest.raises(UserError, match="has no value"):
        parse_assignments(["model.decay"])


@pytest.mark.parametrize("file", sorted((ROOT / "conf").glob("*.toml")), ids=lambda file: file.name)
def test_the_shipped_settings_load(file):
    assert load_config(file).model_fields_set
