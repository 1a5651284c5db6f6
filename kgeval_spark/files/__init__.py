"""Find, read and write users' files, with no Spark.

Start at `small`, which reads a local table in this process: `listing` says which files a name stands for,
`formats` has the reader of each, and `table` holds the rows. Larger inputs pass through the same readers
in `graph.io.sources`. `writing` replaces the files that a command writes.
"""
