"""The reference pages against the code that they describe."""

import re
import runpy
from pathlib import Path

import kgeval_spark
from kgeval_spark.store.schemas import FORMAT_VERSION, SCHEMAS

DOCS = Path(__file__).parents[2] / "docs"


def page(name: str) -> str:
    return (DOCS / "reference" / name).read_text(encoding="utf-8")


def names_in(text: str) -> set[str]:
    """The words that are set as code, with or without a function's arguments."""
    return set(re.findall(r"`(\w+)[`(]", text))


def test_the_command_reference_is_current():
    reference = runpy.run_path(str(DOCS / "generate.py"))["reference"]
    assert page("commands.md") == reference(), "Run `python docs/generate.py`."


def test_the_manual_names_only_options_that_exist():
    option = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
    of_spark_submit = {"--master", "--files", "--properties-file", "--load-spark-defaults"}
    known = set(option.findall(page("commands.md"))) | of_spark_submit
    for path in [DOCS.parent / "README.md", *DOCS.rglob("*.md")]:
        assert set(option.findall(path.read_text(encoding="utf-8"))) - known == set(), path


def test_every_public_name_is_documented():
    assert set(kgeval_spark.__all__) - names_in(page("python-api.md")) == set()


def test_the_store_has_the_documented_tables_and_columns():
    text = page("store.md")
    assert f"format version is {FORMAT_VERSION}," in text
    rows = [line.split("|")[1:3] for line in text.splitlines() if line.startswith("| `")]
    documented = {table: names_in(about) for tables, about in rows for table in names_in(tables)}
    assert set(documented) == {table for table in SCHEMAS if not table.startswith("bi_")}
    for table, columns in documented.items():
        assert columns - set(SCHEMAS[table].names) == set(), table


def test_every_column_of_a_dashboard_table_is_documented():
    shared, *sections = page("dashboard-tables.md").split("\n## ")
    documented = {section.split("`")[1]: names_in(shared + section) for section in sections}
    assert set(documented) == {table for table in SCHEMAS if table.startswith("bi_")}
    for table, columns in documented.items():
        assert set(SCHEMAS[table].names) - columns == set(), table
