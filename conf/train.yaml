# Later entries win: a model brings its own training settings, which `optim=`, `trainer=`,
# `experiment=` and then single keys on the command line replace.
defaults:
  - mc_latent_schema  # Every key with its default, from experiments/settings.py.
  - _self_
  - data: sample
  - annotator: spacy
  - vectors: spacy
  - model: structured
  - optim: null
  - trainer: null
  - experiment: null
  - override hydra/job_logging: none

output: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}

hydra:
  output_subdir: null
  job:
    chdir: false
  sweep:
    dir: ${output}
    subdir: .  # A job names its own folder, by its settings and not by its place in the queue.
  hydra_logging:
    handlers:
      console:
        stream: ext://sys.stderr
    root:
      level: WARNING
    loggers:
      hydra:
        level: INFO
      hydra_plugins:
        level: INFO
