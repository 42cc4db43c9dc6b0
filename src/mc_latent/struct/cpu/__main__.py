"""`python -m mc_latent.struct.cpu` compiles every kernel into the disk cache."""

from itertools import product

from mc_latent.struct.cpu.kernel import kernel
from mc_latent.struct.cpu.ordering import sorter

if __name__ == "__main__":
    sorter()
    for log, double in product((False, True), repeat=2):
        kernel(log, double)
