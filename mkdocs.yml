# `make docs` fills build/manual, and builds the site in build/site.
site_name: Othello for Python
docs_dir: build/manual
site_dir: build/site
use_directory_urls: false

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    primary: teal

validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
not_in_nav: agents/

markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/reference.py]
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            inherited_members: false
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

nav:
  - Home: README.md
  - docs/tutorial.md
  - Train:
      - docs/environments.md
      - docs/rl-libraries.md
      - docs/training.md
      - docs/tree-search.md
      - docs/language-models.md
      - docs/datasets.md
  - Measure:
      - docs/agents.md
      - docs/grading.md
      - docs/tournaments.md
      - docs/engines.md
  - Solve and play:
      - docs/solver.md
      - docs/estimates.md
      - docs/analyze.md
      - docs/book.md
      - docs/browser.md
      - docs/play.md
      - docs/formats.md
      - docs/evaluator.md
      - docs/threats.md
  - Look up:
      - docs/reference.md
      - docs/glossary.md
      - docs/benchmarks.md
      - CHANGELOG.md
      - docs/architecture.md
      - docs/contributing.md
