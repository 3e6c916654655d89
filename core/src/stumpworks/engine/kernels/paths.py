"""The paths from the root to given nodes."""

from stumpworks.engine.kernels.compiling import kernel
from stumpworks.engine.kernels.layout import Array


@kernel
def write_paths(parent: Array, nodes: Array, ends: Array, paths: Array) -> None:
    """Write each node's ancestors, and then the node, so that they stop at its end."""
    for row in range(len(nodes)):
        node = nodes[row]
        for place in range(ends[row + 1] - 1, ends[row] - 1, -1):
            paths[place] = node
            node = parent[node]
