"""Turn a graph and its rules into a release in the store.

Start at `spec`, which is all that a build is made from, and then `steps`. `graph` has the transforms.
"""
