"""Rule files, written by hand or by a miner. Start at `reading`."""
