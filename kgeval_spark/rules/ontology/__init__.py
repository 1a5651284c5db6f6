"""The rules that an ontology implies. Start at `reading`."""
