"""Users' tables of any size as DataFrames. Start at `graph`, which accounts for every row of a graph."""
