"""The linear scorers as Algorithm 2 sees them: h(x, y) = max over z of Θ · Φ(x, y, z).

The perceptron scores a few questions at a time, and there the modules' tensor calls cost far more
than their arithmetic. So a fit works out once all that does not depend on the weights.
"""

from mc_latent.experiments.linear.model import LinearModel, Search

__all__ = ["LinearModel", "Search"]
