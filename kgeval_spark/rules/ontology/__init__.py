"""An ontology's axioms, which become rules, and its constraints. Start at `reading`, and then `fitting`."""
