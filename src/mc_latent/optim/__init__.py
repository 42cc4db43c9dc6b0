"""The averaged perceptron and losses over options: tensors in, tensors out."""

from mc_latent.optim.losses import margin_loss, marginal_likelihood_loss, perceptron_loss
from mc_latent.optim.perceptron import AveragedPerceptron

__all__ = ["AveragedPerceptron", "margin_loss", "marginal_likelihood_loss", "perceptron_loss"]
