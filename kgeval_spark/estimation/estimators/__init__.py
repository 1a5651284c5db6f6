"""From a sample to an estimate and its interval. Start at `des_raj`."""
