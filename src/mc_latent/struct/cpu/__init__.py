"""Max and Log inference on CPUs, compiled by Numba. Importing this package does not load Numba."""
