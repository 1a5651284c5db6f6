"""Generated graphs with known truth: `sports` for the demo and the tests, and `large` for a cluster."""
