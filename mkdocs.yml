site_name: stumpworks
theme:
  name: readthedocs
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions: [tables, fenced_code]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warn_unknown_params: false}  # A base class documents shared ones.
            show_source: false
            members_order: alphabetical
nav:
  - index.md
  - recipe.md
  - Guides:
      - guides/credit.md
      - guides/moving.md
      - guides/sensor.md
  - Trees:
      - trees.md
      - input.md
      - rules.md
      - search.md
      - refinement.md
      - linear-leaves.md
      - stumps.md
      - dates.md
      - series.md
      - recordings.md
  - Guarantees:
      - certified-rules.md
      - decisions.md
      - written-rules.md
      - conformal.md
      - monitoring.md
      - fairness.md
  - Other models:
      - ensembles.md
      - clustering.md
  - Workbench:
      - command-line.md
      - files.md
      - pictures.md
      - sql.md
      - export.md
  - Plugins:
      - plugins/tutorial.md
      - plugins/extending.md
      - plugins/tasks.md
      - plugins/leaf-models.md
      - plugins/searches.md
      - plugins/exporters.md
      - plugins/readers.md
      - plugins/hooks.md
      - plugins/toolkit.md
      - plugins/testing.md
  - Internals:
      - architecture.md
      - file-format.md
  - Benchmarks:
      - benchmarks/speed.md
      - benchmarks/refinement.md
      - benchmarks/search.md
      - benchmarks/linear-leaves.md
      - benchmarks/guarantees.md
      - benchmarks/conformal.md
      - benchmarks/decisions.md
      - benchmarks/monitoring.md
      - benchmarks/written-rules.md
      - benchmarks/series.md
      - benchmarks/recordings.md
      - benchmarks/geometric.md
      - benchmarks/fair.md
      - benchmarks/ensembles.md
      - benchmarks/cluster.md
      - benchmarks/workbench.md
  - API:
      - api/core.md
      - api/toolkit.md
      - api/testing.md
      - api/conformal.md
      - api/search.md
      - api/leaf-models.md
      - api/series.md
      - api/geometric.md
      - api/fair.md
      - api/ensembles.md
      - api/cluster.md
      - api/workbench.md
