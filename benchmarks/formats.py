"""Seconds to read a million beliefs in each format, and that all give the same beliefs. Name a runtime."""

import gzip
import json
import sys
import tempfile
import time
from pathlib import Path

from kgeval_spark.files.reading import PLAIN
from kgeval_spark.graph.io.graph import open_graph, read_graph
from kgeval_spark.runtime.base import Runtime
from kgeval_spark.runtime.request import Request

ROWS = 1_000_000
HEADER = "subject\tpredicate\tobject\n"
FORMS = {
    "warm-up.tsv": (HEADER, lambda row: "\t".join(row)),
    "graph.tsv": (HEADER, lambda row: "\t".join(row)),
    "graph.tsv.gz": (HEADER, lambda row: "\t".join(row)),
    "quoted.csv": (HEADER.replace("\t", ","), lambda row: '"{}","{}","{}"'.format(*row)),
    "graph.jsonl": ("", lambda row: json.dumps(dict(zip("spo", row, strict=True)))),
    "graph.nt": ("", lambda row: "<{}> <{}> <{}> .".format(*row)),
    "graph.ttl": ("", lambda row: "<{}> <{}> <{}> .".format(*row)),
}


def main(runtime: Runtime) -> None:
    spark, digests = runtime.spark, set()
    base = "http://example.org/"
    rows = [(f"{base}e{i // 5}", f"{base}p{i % 50}", f"{base}e{i * 7919 % 300_000}") for i in range(ROWS)]
    with tempfile.TemporaryDirectory() as folder, runtime.large_frames():
        for name, (header, line) in FORMS.items():
            path, data = Path(folder, name), (header + "".join(line(row) + "\n" for row in rows)).encode()
            path.write_bytes(gzip.compress(data, 1) if path.suffix == ".gz" else data)
            start = time.monotonic()
            digests.add(read_graph(open_graph(spark, path, PLAIN), PLAIN, for_joins=False).beliefs.digest)
            print(f"{name:14}{time.monotonic() - start:6.1f} s", flush=True)
    if len(digests) > 1:
        raise SystemExit("The formats gave different beliefs.")


if __name__ == "__main__":
    with Request.of(None, *sys.argv[1:]).opened() as chosen:
        main(chosen)
