import os
import subprocess
import sys
import zipfile
from pathlib import Path

from stores import rows, versions

ROOT, BIN = Path(__file__).parents[2], Path(sys.executable).parent


def test_the_wheel_holds_the_whole_package(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    sources = {path for path in (ROOT / "lib").rglob("*") if path.is_file() and "__pycache__" not in path.parts}
    packed = set(zipfile.ZipFile(wheel).namelist())
    assert {path.relative_to(ROOT / "lib").as_posix() for path in sources} <= packed


def test_spark_submit_runs_one_stage(built, copy):
    job = [ROOT / "jobs" / "url_tfidf.py", "--out", copy]
    ivy = f"spark.jars.ivySettings={ROOT / 'lib' / 'microtopics' / 'engine' / 'ivysettings.xml'}"
    command = [BIN / "spark-submit", "--properties-file", ROOT / "conf" / "spark.conf", "--conf", ivy, *job]
    subprocess.run(command, check=True, env={**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"})
    assert versions(copy)["url_terms"] == 1
    assert rows(copy, "url_terms") == rows(built.lake.folder, "url_terms")
