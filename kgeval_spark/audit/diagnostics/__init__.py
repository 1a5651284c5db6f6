"""Which beliefs are likely to be wrong, and why.

Start at `suspects` for the ranking, at `slices` for the weak parts of the graph,
or at `explanation` for one belief.
"""
