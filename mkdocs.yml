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
  - Start: index.md
  - Tutorials:
      - tutorials/casino.md
      - tutorials/lecture.md
      - tutorials/cholesterol.md
      - tutorials/ion-channel.md
      - tutorials/structure.md
      - tutorials/profile.md
      - tutorials/animal-movement.md
      - tutorials/copy-number.md
      - tutorials/own-family.md
  - Guides to ready models:
      - guides/cpg.md
      - guides/genes.md
      - guides/spliced-genes.md
      - guides/motifs.md
      - guides/motif-discovery.md
      - guides/splice-sites.md
      - guides/profiles.md
      - guides/multiple-alignment.md
      - guides/pairs.md
      - guides/membrane.md
      - guides/chromatin.md
      - guides/psmc.md
  - Guides to your own models:
      - guides/builder.md
      - guides/verbs.md
      - guides/data-frames.md
      - guides/decoding.md
      - guides/training.md
      - guides/emissions.md
      - guides/transitions.md
      - guides/standard-errors.md
      - guides/markov-chains.md
      - guides/plots.md
      - guides/commands.md
  - Guides to checking:
      - guides/validation.md
      - guides/fuzzing.md
  - Guides to torch and scale:
      - guides/moving.md
      - guides/pomegranate.md
      - guides/gradients.md
      - guides/gpu.md
      - guides/clusters.md
      - guides/containers.md
  - Explanation:
      - architecture.md
      - reference/engine.md
      - reference/gene-models.md
      - reference/profiles.md
      - reference/tolerances.md
      - library-findings.md
  - Reference:
      - reference/api.md
      - reference/api-models.md
      - reference/api-checking.md
      - reference/command-line.md
      - reference/conventions.md
      - reference/data-files.md
      - reference/file-formats.md
      - reference/model-files.md
      - reference/claims.md
      - reference/fuzz-protocol.md
      - reference/limits.md
  - Benchmarks:
      - benchmarks/index.md
      - benchmarks/core.md
      - benchmarks/emissions.md
      - benchmarks/classics.md
      - benchmarks/commands.md
      - benchmarks/cpg.md
      - benchmarks/genes.md
      - benchmarks/motifs.md
      - benchmarks/profiles.md
      - benchmarks/alignment.md
      - benchmarks/membrane.md
      - benchmarks/chromatin.md
      - benchmarks/psmc.md
      - benchmarks/fuzzing.md
