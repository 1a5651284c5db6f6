"""Batch files and answer files. Start at `batches` to write one, and at `reading` to read one."""
