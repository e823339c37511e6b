site_name: valfw
site_description: Validate tensor kernels
site_dir: build/site
# So that the links also work when the site is opened from disk.
use_directory_urls: false

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How-to guides:
      - assert-close.md
      - gpu.md
      - c.md
      - opencl.md
      - quantised.md
      - extending.md
      - deeper.md
      - fuzzing.md
      - audit.md
      - timing.md
      - generated.md
  - Explanation:
      - bounds.md
      - findings.md
      - benchmarks.md
      - architecture.md
  - Reference:
      - running.md
      - python.md
      - suites.md
      - datasets.md
      - backends.md
      - remote.md
      - operators.md
      - dtypes.md
      - tolerances.md
      - reports.md
      - api.md
      - glossary.md

# docs/hooks.py adds the README as index.md, and a page under repository/ for each linked source.
hooks: [docs/hooks.py]
not_in_nav: /repository/
exclude_docs: |
  *.py
  *.jinja
  __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false # it would be fetched from the network
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_source: false
