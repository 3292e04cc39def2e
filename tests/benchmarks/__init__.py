"""Timings and long validations. Run each from the folder above as `python -m benchmarks.NAME`."""
