"""One audit of one release: its state, options, scope and previous release, and the steps that change it.

Start at `loop`, which is one round with no store, and then `steps`, which commits a round to the store.
"""
