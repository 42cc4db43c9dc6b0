"""Exact inference on trees: tensors in, tensors out."""

from mc_latent.struct.layer import CRFLayer
from mc_latent.struct.schedule import Schedule
from mc_latent.struct.tree_crf import TreeCRF

__all__ = ["CRFLayer", "Schedule", "TreeCRF"]
