"""Ablations, benchmarks and their reports."""
