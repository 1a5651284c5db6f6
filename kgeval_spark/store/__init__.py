"""The Delta tables that hold all state.

Start at `store`, which commits a step all or nothing. `schemas` is the released format.
"""
