"""What checkers are shown, and how their votes add up to answers. It knows nothing of the store.

Start at `sheets` for the tasks, `sentences` for their wording, and `aggregation` for the votes.
"""
