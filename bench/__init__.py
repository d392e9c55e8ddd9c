"""Lodestream's benchmarks beside its peers. `make bench` runs them."""
