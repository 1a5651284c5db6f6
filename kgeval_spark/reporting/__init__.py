"""Offline HTML reports, and the other files that scoring writes. Start at `audit` or `scoring`."""
