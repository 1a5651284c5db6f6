"""The `kgeval` command. `commands` makes each from its function in `api`, and `render` prints results."""
