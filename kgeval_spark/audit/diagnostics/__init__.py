"""Which beliefs are likely to be wrong, and why.

Start at `suspects` for the ranking, or at `explanation` for one belief.
"""
