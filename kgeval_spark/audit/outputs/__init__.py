"""The tables that hold an audit's results, and those for dashboards.

Start at `estimates`. `history` and `comparison` read the results of several releases back.
"""
