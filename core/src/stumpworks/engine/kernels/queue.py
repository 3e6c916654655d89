"""The nodes that wait to be split, as a binary heap."""

from stumpworks.engine.kernels.compiling import inlined, kernel
from stumpworks.engine.kernels.layout import TIE, Array, Nodes, Record


@inlined
def _goes_first(table: Array, one: int, other: int) -> bool:
    mine, theirs = table[one].priority, table[other].priority
    return (mine > theirs) | ((mine == theirs) & (one < other))


@kernel
def enqueue(nodes: Nodes, spec: Record, index: int) -> None:
    """Let a node wait its turn, if its split gains enough."""
    table, heap, progress = nodes.table, nodes.heap, nodes.progress[0]
    node = table[index]
    if not node.gain / node.trust + TIE * node.loss >= spec.min_gain:
        return
    size = node.stop - node.start
    if spec.max_leaves < table[0].stop:
        node.priority = node.gain / table[0].loss if node.gain > TIE * node.loss else 0.0
    else:
        # Every node will be split, in any order. Large ones go first, while threads share their
        # columns; then the newest, whose rows are still in the processor's cache.
        node.priority = size if size >= spec.large_node else -1 / (index + 1)
    place = progress.waiting
    progress.waiting += 1
    while place and _goes_first(table, index, heap[(place - 1) >> 1]):
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place] = index


@kernel
def dequeue(nodes: Nodes) -> int:
    """Remove and return the node whose turn it is."""
    table, heap, progress = nodes.table, nodes.heap, nodes.progress[0]
    progress.waiting -= 1
    first, moving, place = heap[0], heap[progress.waiting], 0
    while 2 * place + 1 < progress.waiting:
        child = 2 * place + 1
        if child + 1 < progress.waiting and _goes_first(table, heap[child + 1], heap[child]):
            child += 1
        if _goes_first(table, moving, heap[child]):
            break
        heap[place], place = heap[child], child
    heap[place] = moving
    return first
