"""One trainer, cross-validation and calibration. Nothing here knows Hydra."""
