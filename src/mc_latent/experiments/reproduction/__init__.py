"""The tables of Li, Wu and Lan 2018 and of Smith et al. 2015, regenerated."""
