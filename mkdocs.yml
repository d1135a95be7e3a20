site_name: hmmadapters
site_dir: build/site
theme:
  name: readthedocs
validation:
  omitted_files: warn
  anchors: warn
extra_css: [styles/site.css]
hooks: [scripts/docs_plugins.py]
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
            inherited_members: true
            show_if_no_docstring: true
            merge_init_into_class: true
            separate_signature: true
            show_signature_annotations: true
            show_attribute_values: false
            show_labels: false
            summary: { classes: true, functions: true }
            extensions: [scripts/docs_plugins.py:FieldComments]
nav:
  - index.md
  - Tutorials:
      - tutorials/casino.md
      - tutorials/lecture.md
      - tutorials/cholesterol.md
      - tutorials/ion-channel.md
      - tutorials/structure.md
      - tutorials/profile.md
  - Tasks:
      - guides/cpg.md
      - guides/genes.md
      - guides/spliced-genes.md
      - guides/motifs.md
      - guides/profiles.md
      - guides/pairs.md
      - guides/chromatin.md
      - guides/membrane.md
      - guides/psmc.md
  - Your own models:
      - guides/builder.md
      - guides/verbs.md
      - guides/decoding.md
      - guides/training.md
      - guides/emissions.md
      - guides/markov-chains.md
      - guides/plots.md
      - guides/commands.md
  - Torch and scale:
      - guides/pomegranate.md
      - guides/gradients.md
      - guides/gpu.md
      - guides/clusters.md
  - Checking others:
      - guides/validation.md
      - guides/fuzzing.md
      - reference/fuzz-protocol.md
      - library-findings.md
  - Reference:
      - reference/api.md
      - reference/api-models.md
      - reference/api-checking.md
      - reference/command-line.md
      - reference/file-formats.md
      - reference/model-files.md
      - reference/conventions.md
      - guides/moving.md
      - reference/limits.md
      - reference/gene-models.md
      - reference/engine.md
      - benchmarks/core.md
      - benchmarks/genes.md
      - architecture.md
