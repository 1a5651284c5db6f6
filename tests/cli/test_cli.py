"""The command in a process of its own."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import NO_JAVA, ROOT, answer_file, kgeval

from kgeval_spark.runtime.versions import packages


def test_help_loads_nothing_heavy():
    done = kgeval("--help", flags=["-X", "importtime"])
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"pyspark", "numpy", "pyarrow", "numba"}


def test_a_round_needs_no_java_and_resumes_from_the_store(store, truth, tmp_path):
    batch = tmp_path / "batch.csv"
    opened = json.loads(kgeval("next", "--store", store, "--out", batch, "--size", 35, "--json").stdout)
    assert (opened["batch"], opened["size"]) == (1, 35)
    answer_file(batch, list(csv.DictReader(batch.read_text().splitlines())), truth)
    submitted = json.loads(kgeval("submit", batch, "--store", store, "--json").stdout)
    assert submitted == json.loads(kgeval("status", "--store", store, "--json").stdout)
    assert {"release", "accuracy", "low", "high", "labels", "hours", "done", "inferred"} < submitted.keys()
    text = kgeval("status", "--store", store).stdout
    assert f"{submitted['accuracy']:.1%} (95% interval {submitted['low']:.1%}" in text
    assert "playsInLeague" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("build conf/example/beliefs.csv --store {new} --runtime spark", "Java was not found"),
        ("build conf/example/beliefs.csv --store {new} --runtime sail", "no runtime 'sail'"),
        ("build s3a://bucket/kg.csv --store {new}", "Only Spark can reach s3a://bucket/kg.csv. Java was not"),
        ("build s3a://bucket/kg.csv --store {new} --runtime embedded", "Give --runtime spark"),
        ("build some.table --format catalog --store {new}", "Only Spark has a catalog"),
        ("build conf/example/beliefs.csv --store {new} --remote localhost", "takes a Spark Connect URL"),
        ("build conf/example/rules.psl --store {new}", "rules.psl, line 2: the row has 4 fields"),
        ("build missing.tsv --store {new}", "missing.tsv: there is no such file"),
        ("build conf/example/beliefs.csv --store {new}[1]", "cannot open a path with ["),
        ("build conf/example/beliefs.csv", "Give --store"),
        ("build conf/example/beliefs.csv --store {new} --max-block-size 0", "--max-block-size must be"),
        ("generate --beliefs 5 --out {new}", "--beliefs must be from 1,000"),
        ("package --out {store}", "holds other files"),
        ("status --store {new}", "Run `kgeval build` first"),
        ("status --store {store} --release v9", "no release 'v9'"),
        ("status --store {store} --audit typo", "no audit 'typo'"),
        ("next --store {store} --out {new}.csv --margin 5", "--margin cannot be 5"),
        ("next --store {store} --out {new}.csv --where colour=red", "no column 'colour'"),
        ("next --store {store} --out {new}.csv --where predicate=none", "No belief is in scope"),
        ("next --store {store} --out {new}.csv --config Makefile", "the settings cannot be read"),
    ],
)
def test_bad_input_exits_2_with_its_cause(store, tmp_path, arguments, message):
    done = kgeval(*(word.format(store=store, new=tmp_path / "new") for word in arguments.split()), code=2)
    assert message in done.stderr
    assert done.stdout == ""
    assert [path.name for path in tmp_path.iterdir()] == ["store"]


def test_flags_win_over_the_settings_file_and_a_misspelt_key_is_refused(store, tmp_path):
    config = tmp_path / "audit.toml"
    config.write_text(
        f'store = "{store}"\nsize = 5\nmax-labels = 7\nwhere = "predicate=isA"\nrules = ["a"]\n'
    )
    batch = json.loads(
        kgeval("next", "--config", config, "--out", tmp_path / "a.csv", "--size", 9, "--json").stdout
    )
    assert [row["predicate"] for row in batch["rows"]] == ["isA"] * 7
    config.write_text("margn = 0.1\n")
    assert "no setting 'margn'" in kgeval("status", "--store", store, "--config", config, code=2).stderr


def test_a_dry_run_needs_no_signals_yet(tmp_path):
    done = kgeval(
        "build", ROOT / "conf/example/beliefs.csv", "--dry-run", "--signals", tmp_path / "later.csv"
    )
    assert done.returncode == 0, done.stderr


def test_doctor_stops_at_a_missing_java():
    found = json.loads(kgeval("doctor", "--runtime", "spark", "--json", code=2).stdout)
    assert [(check["name"], check["ok"]) for check in found["checks"]] == [("spark", False)]
    assert "set JAVA_HOME" in found["checks"][0]["detail"]


def test_make_says_when_java_is_missing():
    done = subprocess.run(
        ["make", "java"], capture_output=True, text=True, env=os.environ | NO_JAVA, cwd=ROOT
    )
    assert done.returncode
    assert "Java was not found" in done.stderr


@pytest.mark.jvm
def test_the_example_settings_run_through_spark_submit(tmp_path):
    assert ",".join(packages()) in (ROOT / "conf" / "spark.conf").read_text()
    programs = Path(sys.executable).parent
    command = [programs / "spark-submit", "--properties-file", "conf/spark.conf", "jobs/run.py"]
    command += ["--config", "conf/audit.toml", "--store", tmp_path, "--json"]
    environment = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", "SPARK_LOCAL_IP": "127.0.0.1"}
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, cwd=ROOT)
    assert done.returncode == 0, done.stdout + done.stderr
    result = json.loads(done.stdout.splitlines()[-1])
    assert (result["labels"], result["accuracy"]) == (3, 0.75)
