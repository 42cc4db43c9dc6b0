"""`python -m mc_latent.cli` is the same as `mc-latent`."""

from mc_latent.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
