"""Read the terms, classes and triples that are to be scored. Start at `sources`."""
