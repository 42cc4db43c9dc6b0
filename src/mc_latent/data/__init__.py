"""Examples, file formats, score files and downloads."""

from mc_latent.data.example import Example, Source
from mc_latent.data.formats.text import read_passage
from mc_latent.data.locations import cache_folder
from mc_latent.data.mctest import load_mctest
from mc_latent.data.output.files import check_output, open_output
from mc_latent.data.output.predictions import table_lines, write_predictions
from mc_latent.data.reading import check_held_out, read_claims, read_examples, read_splits
from mc_latent.data.rows.options import without_markers
from mc_latent.data.samples import sample_stories
from mc_latent.data.scores import read_scores, write_scores

__all__ = [
    "Example",
    "Source",
    "cache_folder",
    "check_held_out",
    "check_output",
    "load_mctest",
    "open_output",
    "read_claims",
    "read_examples",
    "read_passage",
    "read_scores",
    "read_splits",
    "sample_stories",
    "table_lines",
    "without_markers",
    "write_predictions",
    "write_scores",
]
