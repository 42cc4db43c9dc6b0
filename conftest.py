# Collecting doctests imports each module, and these need Triton, which CPU builds of torch lack.
collect_ignore = ["src/mc_latent/struct/cuda"]
