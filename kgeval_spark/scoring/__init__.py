"""Score terms, classes and triples against a gold standard.

Start at `items`, which matches terms and triples, and then `ranking`, which gives the scores.
"""
