"""Examples, file formats, score files and downloads."""

from mc_latent.data.example import Example
from mc_latent.data.locations import cache_folder
from mc_latent.data.mctest import load_mctest
from mc_latent.data.reading import read_examples
from mc_latent.data.samples import sample_stories

__all__ = ["Example", "cache_folder", "load_mctest", "read_examples", "sample_stories"]
