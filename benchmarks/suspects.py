"""How many of the top suspects are false, after an audit to ±5 points. Usage: suspects.py [seeds]"""

import shutil
import sys
import tempfile
from pathlib import Path
from statistics import mean

from common import print_header, print_row
from stores import Built, public

import kgeval_spark as kg
from kgeval_spark import suspects
from kgeval_spark.audit.scope import gold_scope
from kgeval_spark.audit.simulation.gold import Gold, preread_gold
from kgeval_spark.audit.stored import StoredAudit
from kgeval_spark.commands.run import answer_from_gold
from kgeval_spark.hashing import nodes_of
from kgeval_spark.release.release import Release
from kgeval_spark.runtime.workspace import Workspace

TOP = 100
DATA_SETS = {
    "CoDEx-S": lambda: public("codex-s"),
    "CoDEx-S, no rules": lambda: public("codex-s", rules=False),
    "NELL": lambda: public("nell"),
    "NELL, signals": lambda: public("nell", signals=True),
}


def audited(data: Built, seed: int) -> tuple[float, ...]:
    """Run `kgeval run` without its build, on a copy of the store, as audits of one store share answers."""
    with tempfile.TemporaryDirectory() as folder:
        store = shutil.copytree(data.store, Path(folder) / "store")
        release = Release(Workspace(store, None), None)
        gold = Gold(release, preread_gold(data.gold))
        scope = gold_scope(release, "main", None, {}, gold.labelled)
        answer_from_gold(StoredAudit(release, "main", {"seed": seed}, scope), gold, "gold")

        def false_share(top: int, unlabelled: bool) -> float:
            ids = [one.belief_id for one in suspects(store, top=top, unlabelled=unlabelled).suspects]
            return 1 - mean(gold.answers(nodes_of(ids, release.salt).tolist()).values())

        foretold = mean(one.chance_false for one in suspects(store, top=TOP, unlabelled=True).suspects)
        shares = false_share(TOP, False), false_share(TOP, True), foretold
        now, truth = kg.status(store), gold.truth(scope.nodes)
        return now.labels, now.low <= truth <= now.high, 1 - truth, *shares


def main(seeds: int = 10) -> None:
    print_header(
        "Data",
        "Labels",
        "Coverage",
        "Base rate",
        f"Top {TOP}",
        f"Top {TOP} unlabelled",
        "Worst to best seed",
        "Foretold",
    )
    for name, build in DATA_SETS.items():
        data = build()
        labels, held, base, top, unlabelled, foretold = zip(
            *(audited(data, s) for s in range(seeds)), strict=True
        )
        shares = (f"{mean(column):.0%}" for column in (base, top, unlabelled))
        spread = f"{min(unlabelled):.0%} to {max(unlabelled):.0%}"
        print_row(
            name, f"{mean(labels):.0f}", f"{sum(held)} of {seeds}", *shares, spread, f"{mean(foretold):.0%}"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
