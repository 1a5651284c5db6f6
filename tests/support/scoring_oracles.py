"""The gradual measures straight from their definitions, with no pruning and none of the product's code."""

from collections import defaultdict
from fractions import Fraction
from functools import cache
from itertools import permutations

import networkx as nx


@cache
def d_s(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        above, row = row, [i]
        for j, y in enumerate(b):
            row.append(min(above[j] + (x != y), above[j + 1] + 1, row[j] + 1))
    return Fraction(row[-1], max(len(a), len(b)))


def d_c(a, b):
    few, many = sorted((a.split(), b.split()), key=len)
    paired = min(sum(map(d_s, few, chosen)) for chosen in permutations(many, len(few)))
    return (paired + len(many) - len(few)) / len(many)


@cache
def d_t(a, b):
    return (d_s(a, b) + d_c(a, b)) / 2


def nearest(item, gold, tau):
    """Return the distance and the gold item, or None. An item is a term alone, or a triple."""
    found = []
    for other in gold:
        if item[1:2] == other[1:2]:
            distances = list(map(d_t, item[::2], other[::2]))
            if all(one < tau or one == 0 for one in distances):
                found.append((sum(distances) / len(distances), other))
    return min(found, default=None)


def adapted(relevances, unmatched, gold_size):
    total, size = sum(relevances), len(relevances) + unmatched
    if not total:
        return 0.0, 0.0, 0.0
    precision, recall = total / size, total / gold_size
    return float(precision), float(recall), float(2 * precision * recall / (precision + recall))


def item_scores(items, gold, tau):
    matches, best = [nearest(item, gold, tau) for item in items], defaultdict(Fraction)
    for distance, other in filter(None, matches):
        best[other] = max(best[other], 1 - distance)
    return adapted(list(best.values()), matches.count(None), len(gold))


def wu_palmer(parents, a, b):
    graph = nx.DiGraph((child, parent) for child in parents for parent in parents[child])
    graph.add_nodes_from(parents)
    roots = [key for key in parents if not parents[key]]
    top = roots[0] if len(roots) == 1 else "virtual"
    graph.add_edges_from((root, top) for root in roots if root != top)
    depth = nx.shortest_path_length(graph, target=top)
    up_a, up_b = (nx.shortest_path_length(graph, source=one) for one in (a, b))
    common = up_a.keys() & up_b.keys()
    return 1 if a == b else max(Fraction(2 * depth[c], 2 * depth[c] + up_a[c] + up_b[c]) for c in common)


def class_scores(classes, labels, parents):
    def fm(a, b):
        return Fraction(2 * len(a & b), len(a) + len(b))

    sent, unmatched = defaultdict(list), 0
    for own in sorted(classes, key=lambda own: own not in labels.values()):
        equal = sorted(key for key in labels if labels[key] == own)
        matched = sorted(key for key in labels if labels[key] & own)
        if equal:
            sent[next((key for key in equal if key not in sent), equal[0])].append(Fraction(1))
        elif matched:
            central = max(matched, key=lambda key: fm(own, labels[key]))
            rest = own.difference(*(labels[key] for key in matched))
            for key in matched:
                piece = own & labels[key] | rest
                sent[key].append(fm(piece, labels[key]) * wu_palmer(parents, central, key))
        else:
            unmatched += 1
    return adapted([sum(scores) / len(scores) for scores in sent.values()], unmatched, len(labels))
