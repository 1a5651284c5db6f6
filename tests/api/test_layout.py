"""The public functions' keywords, and the rules that keep the code easy to find one's way in."""

import ast
from collections import Counter
from inspect import signature

import pytest
from helpers import ROOT

import kgeval_spark as kg

SOURCES = sorted((ROOT / "kgeval_spark").rglob("*.py"))


def test_a_function_shows_the_fields_of_its_specs_as_keywords():
    options = signature(kg.build).parameters
    assert list(options)[:2] == ["kg", "store"]
    assert (options["max_groundings_per_head"].default, options["runtime"].default) == (32, "auto")
    assert not {"options", "limits", "runs"} & options.keys()


def test_a_misspelled_keyword_is_refused(tmp_path):
    with pytest.raises(TypeError, match=r"build\(\) .* 'rule'"):
        kg.build("kg.csv", tmp_path, rule="rules.psl")
    with pytest.raises(kg.KgevalError, match="There is no option margn"):
        kg.run("kg.csv", tmp_path, "gold.csv", margn=0.1)
    with pytest.raises(kg.KgevalError, match="There is no option target"):
        kg.next_batch(tmp_path, target=1)


def test_no_class_name_stands_for_two_things():
    nodes = (node for file in SOURCES for node in ast.parse(file.read_text()).body)
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_no_package_has_more_modules_than_a_reader_can_take_in():
    sizes = Counter(file.parent for file in SOURCES if file.name != "__init__.py")
    assert [package for package, size in sizes.items() if size > 16] == []
