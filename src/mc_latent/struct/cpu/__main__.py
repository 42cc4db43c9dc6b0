"""`python -m mc_latent.struct.cpu` compiles every kernel into the disk cache."""

from mc_latent.struct.cpu.launch import PASSES, kernel
from mc_latent.struct.cpu.ordering import sorter

if __name__ == "__main__":
    sorter()
    for name in PASSES:
        for double in (False, True):
            kernel(name, double)
