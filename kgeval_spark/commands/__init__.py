"""What each command does, from opening the store to its result. `api` declares them.

Each module loads when it is first used, so that `--help` and `status` do not wait for the others.
Start at `next_batch` and `submit`, which are one round of an audit.
"""
