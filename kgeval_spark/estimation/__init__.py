"""The statistics: whom to ask about what, and what the answers say of accuracy. It needs no store or Spark.

Start at `strategies.assisted`, the default. It sees the graph only through `engine`, and the answers through
`observations`.
"""
