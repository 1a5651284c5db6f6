"""Find where each rule applies in the graph.

Start at `grounding`. `regrounding` keeps what it can from the last release, and `sizing` refuses a rule that
would be too large.
"""
