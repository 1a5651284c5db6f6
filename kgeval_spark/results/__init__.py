"""What the commands return, a module for each kind of work. Field names are the keys of `--json`."""
