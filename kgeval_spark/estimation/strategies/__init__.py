"""The ways to choose a batch. `base` is the interface, and `assisted` is the default."""
