site_name: hmmadapters
site_dir: build/site
theme:
  name: readthedocs
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., reference]
          options:
            docstring_options: { warnings: false }
            show_root_heading: true
            show_source: false
            show_bases: false
            filters: ["!^_"]
            show_if_no_docstring: true
            merge_init_into_class: true
            separate_signature: true
nav:
  - index.md
  - Tutorials:
      - tutorial-casino.md
      - tutorial-cholesterol.md
      - tutorial-ion-channel.md
      - tutorial-structure.md
      - tutorial-profile.md
  - Tasks:
      - cpg.md
      - genes.md
      - spliced-genes.md
      - motifs.md
      - profiles.md
      - pairs.md
      - chromatin.md
      - membrane.md
      - psmc.md
  - Your own models:
      - builder.md
      - verbs.md
      - decoding.md
      - training.md
      - emissions.md
      - markov-chains.md
      - plots.md
      - commands.md
  - Torch and scale:
      - pomegranate.md
      - gradients.md
      - gpu.md
      - clusters.md
  - Checking others:
      - validation.md
      - fuzzing.md
      - fuzz-protocol.md
      - library-findings.md
  - Reference:
      - api.md
      - file-formats.md
      - model-files.md
      - conventions.md
      - moving.md
      - limits.md
      - benchmarks.md
      - architecture.md
