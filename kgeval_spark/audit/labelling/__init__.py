"""What an audit has asked of people, and what they have answered.

Start at `assignments`, which says whose votes are still wanted. `vote_log` keeps the votes.
"""
