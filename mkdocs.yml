site_name: recipes_py
site_description: R's tidymodels for pandas
use_directory_urls: false
hooks: [tools/site_pages.py]
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
plugins:
  - search:
      separator: '[\s\-\.,()`]+'
  - mkdocstrings:
      handlers:
        python:
          # The hook writes the public names there, with the docstrings that they have at run time.
          paths: [.cache/api]
          options:
            allow_inspection: false
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            docstring_section_style: list
            heading_level: 2
            members_order: source
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - Guides:
      - coming-from-r.md
      - coming-from-sklearn.md
      - steps.md
      - models.md
      - tuning.md
      - weights.md
      - groups.md
      - time.md
      - text.md
      - spectra.md
      - large-data.md
      - explaining.md
      - production.md
      - sql.md
      - saving.md
      - analysis.md
      - input.md
      - own-steps.md
  - The project:
      - performance.md
      - architecture.md
      - changelog.md
      - credits.md
