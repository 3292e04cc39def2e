site_name: glmselect
theme: readthedocs
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            members_order: source
            heading_level: 3
            docstring_options: { warnings: false }
nav:
  - index.md
  - Using it: [checking.md, selecting.md, loci.md, criteria.md, noise.md, regression.md, responses.md, relatives.md, shrinkage.md, studies.md, inputs.md, results.md, widgets.md, large-data.md, scikit-learn.md, coming-from.md]
  - Extending it: [plugins.md, plugin-families.md, architecture.md]
  - Reference: [methods.md, validation.md, benchmarks.md, api.md, changelog.md]
