"""Labels for the blank nodes that a document leaves without one."""

from collections import defaultdict
from collections.abc import Sequence

from kgeval_spark.identity import digest_of


def stable_labels(statements: Sequence[Sequence[str]], unlabelled: set[str]) -> dict[str, str]:
    """Label each node by what is said of it and where it hangs, so that it is the same in every release.

    Without a label a node can be an object only once, so these nodes form trees.
    """
    said, parents = defaultdict(list), {}
    for subject, predicate, object, *_ in statements:
        said[subject].append((predicate, object))
        if object in unlabelled:
            parents[object] = subject, predicate
    downward = [node for node in unlabelled if parents.get(node, [None])[0] not in unlabelled]
    for node in downward:
        downward += [object for _, object in said[node] if object in unlabelled]
    content: dict[str, str] = {}
    for node in reversed(downward):
        content[node] = digest_of(sorted((p, content.get(o, o)) for p, o in said[node]))
    labels: dict[str, str] = {}
    for node in downward:
        parent, predicate = parents.get(node, ("", ""))
        labels[node] = "_:" + digest_of([labels.get(parent, parent), predicate, content[node]])
    return labels
