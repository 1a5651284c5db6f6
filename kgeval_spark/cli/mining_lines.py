"""Mined rules, for a terminal."""

from collections import Counter

from kgeval_spark.results.mining import MiningResult
from kgeval_spark.results.wording import counted

_SHOWN = 10


def mining_lines(result: MiningResult, out: str) -> list[str]:
    kinds = sorted(Counter(one.kind for one in result.mined).items())
    lines = [f"{out} has {counted(result.rules, 'rule')}, from {counted(result.beliefs, 'belief')}."]
    if result.mined:
        lines.append("  " + ", ".join(f"{count:,} {kind}" for kind, count in kinds))
        lines.append(f"{'Support':>11}{'Coverage':>10}  Rule, weighted by its PCA confidence")
        lines += [f"{one.support:11,}{one.head_coverage:10.1%}  {one.rule}" for one in result.mined[:_SHOWN]]
    elif not result.skipped:
        lines.append("Lower --min-confidence, --min-head-coverage or --min-support, or raise --max-atoms.")
    if result.rules > _SHOWN:
        lines.append(f"These are the first {_SHOWN}. The file and --json have all.")
    if result.past_top_rules:
        lines.append(f"{result.past_top_rules:,} more are past --top-rules.")
    if result.skipped:
        lines.append(f"{result.skipped:,} were skipped as too large to count (--max-paths) or too long.")
    return lines
