# The site's settings. build_site.py adds the vignettes and the reference to `nav`.
site_name: recipes_py
site_description: R's tidymodels for pandas
use_directory_urls: false
extra_css: [style.css]
theme:
  font: false
  features: [content.code.copy, navigation.sections]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            allow_inspection: false
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            docstring_section_style: list
            group_by_category: false
            heading_level: 2
            line_length: 80
            members_order: source
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}
nav:
  - index.md
  - Start here:
      - tutorial.md
      - glossary.md
      - coming-from-sklearn.md
      - coming-from-r.md
  - Guides:
      - steps.md
      - models.md
      - tuning.md
      - groups.md
      - time.md
      - text.md
      - spectra.md
      - weights.md
      - large-data.md
      - explaining.md
      - production.md
      - saving.md
      - sql.md
      - analysis.md
      - input.md
      - own-steps.md
  - The project:
      - performance.md
      - architecture.md
      - changelog.md
      - credits.md
      - Licence: licence.md
