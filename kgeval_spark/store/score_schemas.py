"""The tables that `score --store` writes. They are a released format: see docs/reference/store.md."""

import pyarrow as pa

from kgeval_spark.results.scoring import MEASURES, STATUSES

SCORE_TABLE = "extractor_scores"
SCORE_SCHEMAS: dict[str, pa.Schema] = {
    SCORE_TABLE: pa.schema(
        {
            **dict.fromkeys(("release", "kind", "output", "gold"), pa.string()),
            **dict.fromkeys(("tau", "confidence"), pa.float64()),
            **{name + end: pa.float64() for name in MEASURES for end in ("", "_low", "_high")},
            "relevance": pa.float64(),
            **dict.fromkeys(("output_size", "tuned_size", "gold_size", *STATUSES), pa.int64()),
            **dict.fromkeys(("output_source", "gold_source", "options", "score_id"), pa.string()),
            "attempt_id": pa.string(),
        }
    )
}
