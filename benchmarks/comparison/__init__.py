"""Runs the same benchmarks on several drivers in turn, and compares them."""
