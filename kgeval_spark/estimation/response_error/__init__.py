"""Response error: what answers say of the truth, when checkers may be wrong or unsure.

Start at `response`. `consensus` corrects by repeated votes, and `second_look` by experts.
"""
