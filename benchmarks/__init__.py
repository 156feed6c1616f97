"""Benchmarks. Each prints ratios from one run, with its hardware."""
