"""A built release, read either in this process or as DataFrames. No other package asks which.

Start at `release`. `reader` is the interface, and `arrow` and `frames` are its two implementations.
`sampled_engine` serves the rounds of `assisted` from a working sample, which `samples` stores.
"""
