"""The sampling design: each belief's inclusion probability, the size of a batch, and the votes on a belief.

Start at `weighting`, and then `frame`.
"""
