"""Successive sampling: estimate a release from the previous one's sample, and fresh draws from what changed.

Start at `occasions`, which cuts two releases into kept, removed and added, and then `strategy`.
"""
