"""The parts of a graph in which the errors gather.

Start at `rows`. `candidates` lists the conditions, and `search` tests them and their pairs.
"""
