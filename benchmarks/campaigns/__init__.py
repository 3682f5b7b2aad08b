"""How quickly proposals find good recipes, beside the peers: `python -m benchmarks.campaigns`."""
