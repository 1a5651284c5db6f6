"""The commands as Python functions. Each one's options are declared here, or in a spec that it takes.

The command line is made from these declarations, as `flags` describes, and `commands` does the work.
A table is a file name or a DataFrame. `settings` are the audit options, such as `margin=0.03`.
"""
