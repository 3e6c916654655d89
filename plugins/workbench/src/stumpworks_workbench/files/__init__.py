"""Files as people save them.

``training`` reads a table to learn from, and ``by_schema`` one for a fitted model. Both get cells
from ``formats``, and type them with ``parsing``.
"""
