from .pictures.coverage import plot_coverage as plot_coverage
from .pictures.graphviz import export_graphviz as export_graphviz
from .pictures.matches import plot_matches as plot_matches
from .pictures.shapes import plot_shapes as plot_shapes
from .pictures.tree import plot_tree as plot_tree
from .pictures.tree import tree_svg as tree_svg
from .report.page import html_report as html_report
from .sql.query import to_sql as to_sql
