"""Horn rules as values, their join plans and their limits. It needs no Spark. Start at `model`."""
