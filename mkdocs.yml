site_name: mc_latent
use_directory_urls: false  # So that the site opens from a folder.
theme:
  name: readthedocs
  highlightjs: false  # It would come from a CDN.
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            separate_signature: true
            show_signature_annotations: true
            members_order: source
            merge_init_into_class: true
            filters: ["!^_"]
markdown_extensions:
  - pymdownx.superfences
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Home: index.md
  - Answer: [install.md, reader.md, checking.md, data.md]
  - Sweep: [training.md, sweeps.md, evaluation.md]
  - Explore: [explaining.md]
  - Reuse: [tree-crf.md, pytorch-crf.md, own-models.md, optimizer.md, text.md, frames.md, parsers.md]
  - Models: [models.md, structured.md, paper.md, smith.md]
  - Reference: [results.md, api.md]
extra_css: [site.css]
