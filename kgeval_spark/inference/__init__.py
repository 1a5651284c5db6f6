"""PSL inference within one block, and the gain that a label would bring. It runs on executors too.

Start at `runner`, which answers the requests in `jobs`.
"""
