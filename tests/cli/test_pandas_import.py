import subprocess
import sys

from helpers import ROOT, answer_file
from released.make_format_2 import TRUTH

import kgeval_spark as kg

PROGRAM = """
import sys
import pyarrow as pa
import kgeval_spark as kg
from kgeval_spark.pandas_import import load_pandas, put_off_pandas

put_off_pandas()
kg.submit("a.csv", "store")
kg.next_batch("store", "batch.csv", margin=0)
assert "pandas" not in sys.modules
load_pandas()
import pandas as pd
assert pa.types.is_dictionary(pa.array(pd.Series(["a"], dtype="category")).type)
"""


def test_a_round_needs_no_pandas_and_arrow_can_take_it_up_later(released):
    answer_file(released / "a.csv", kg.next_batch(released / "store").rows, TRUTH)
    program = f"import sys; sys.path.insert(0, {str(ROOT)!r}){PROGRAM}"
    subprocess.run([sys.executable, "-c", program], cwd=released, check=True)
