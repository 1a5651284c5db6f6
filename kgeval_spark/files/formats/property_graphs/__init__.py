"""Formats that have nodes and edges with properties, rather than rows.

Each module has a function that yields a path's `edges.Edge`s, and `edges.edge_reader` makes a reader of that.
`nodes` chooses the term for each node.
"""
