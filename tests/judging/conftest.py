import shutil

import chat
import pytest
from helpers import made_once

import kgeval_spark as kg


@pytest.fixture
def unjudged(tmp_path, tmp_path_factory):
    def make(folder):
        kg.build(chat.graph_file(folder / "kg.csv"), folder / "store", release="1", runtime="embedded")

    return shutil.copytree(made_once(tmp_path_factory, "unjudged", make) / "store", tmp_path / "judged")
