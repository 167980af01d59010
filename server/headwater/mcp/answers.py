"""Write an answer as short plain text, in the layout that the command line uses."""

from typing import Any

import click

from headwater.render.exports import RENDERERS
from headwater.render.layouts import Sheet, TreeNode
from headwater.render.terminal import render_trees
from headwater.render.text import shorten

_MAX_LINE_CHARS = 400


def answer_text(answer: Any, answer_type: Any, max_lines: int) -> str:
    """Render an answer. Each of its blocks is cut by itself, so a long tree never pushes out the gaps after it."""
    blocks = []
    for block in RENDERERS[answer_type].blocks(answer):
        trees = _rows(block) if isinstance(block, Sheet) else [block]
        lines = [line for tree in trees for line in click.unstyle(render_trees([tree])).splitlines()]
        if len(lines) > max_lines:
            lines[max_lines:] = [f"… and {len(lines) - max_lines:,} more lines, which a higher max_lines shows."]
        blocks.append("\n".join(shorten(line, _MAX_LINE_CHARS) for line in lines))
    return "\n\n".join(blocks)


def _rows(sheet: Sheet) -> list[TreeNode]:
    def text(cell: object) -> str:
        return ", ".join(cell) if isinstance(cell, list | tuple) else "" if cell is None else str(cell)

    return [TreeNode(" | ".join(map(text, row))) for row in (sheet.headings, *sheet.rows)]
