"""Releases of a small made-up graph. Its names would break a page, query or path that ran them."""

from random import Random

from helpers import TRIPLE, write_table

import kgeval_spark as kg

FIRST, SECOND, THIRD = "2026/01 'a'", '../<b>"2" & $x$ %41</b>', "third"
MARKUP = "<img src=x onerror=alert(1)>'\"$\\frac$"
_random = Random(3)
OLD = {(f"s{i}", ("p", "q", MARKUP)[i % 3], f"o{i}"): _random.random() < 0.85 for i in range(1500)}
GONE = {triple: OLD[triple] for triple in sorted(OLD)[::10]} | {("s", "dropped", "o"): True}
NEW = {(f"n{i}</td>", MARKUP if i else "fresh", f"o{i}"): _random.random() < 0.2 for i in range(150)}
GRAPHS = {FIRST: OLD | GONE, SECOND: {t: true for t, true in OLD.items() if t not in GONE} | NEW}
GRAPHS[THIRD] = GRAPHS[SECOND]
TRUTH = {kg.belief_id(*triple): true for triple, true in (OLD | GONE | NEW).items()}


def accuracy(release):
    return sum(GRAPHS[release].values()) / len(GRAPHS[release])


def graph_file(path, release):
    rows = [(*triple, "new" if triple in NEW else "old") for triple in GRAPHS[release]]
    return write_table(path, (*TRIPLE, "source"), rows)
