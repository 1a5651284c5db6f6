"""The DataFrame transforms that turn beliefs and rules into groundings, components and blocks.

Start at `stages`, which runs them in order.
"""
