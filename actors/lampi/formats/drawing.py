"""Drawing a network, as a tree of text for terminals, as SVG, or as DOT for Graphviz."""

import html
import itertools
import re
import statistics

from lampi.files import Kind, StrPath, printable, replacing, suffix_of
from lampi.model.editing import Arc, links_of
from lampi.model.model import Model
from lampi.model.node import Node

DRAWING = Kind.marked("drawing of a network", ".svg", ".dot", ".gv")
MOST_DRAWN = 500
_DEEPEST = 24  # levels of indentation; deeper nodes continue below, starting from the margin
_LONGEST_STATES = 40
_LETTER, _HEIGHT, _GAP, _LEVEL = 7.5, 26, 16, 76  # pixels
_MOST_STOPS = 20_000  # past this, links run straight

Stop = str | tuple[str, str, int]
"""A node, or the place where a long link passes between the nodes of a row."""


def _described(node: Node) -> str:
    states = ", ".join(node.states)
    states = states if len(states) <= _LONGEST_STATES else f"{len(node.states)} states"
    notes = [f"reads {node.feature}"] * bool(node.feature) + ["linked in time"] * bool(node.link)
    return printable("  ".join([f"{node.name} ({states})", *notes, *["shared"] * node.shared]))


def outline(model: Model) -> str:
    """Each root with its descendants. A node with several parents is spelled out under the first reached."""
    lines = [printable(model.name)] if model.name else []
    shown: set[str] = set()
    roots = [name for name, node in model.nodes.items() if not node.parents]
    for root in roots:
        waiting = [(root, "", "")]
        while waiting:
            name, branch, indent = waiting.pop()
            if name in shown:
                lines.append(f"{branch}{printable(name)} ↑")
            elif len(indent) >= 4 * _DEEPEST and model.children[name]:
                lines.append(f"{branch}{printable(name)} ↓")
                roots.append(name)
            else:
                shown.add(name)
                lines.append(branch + _described(model.nodes[name]))
                for at, child in enumerate(reversed(model.children[name])):
                    waiting.append(
                        (child, indent + ("├── " if at else "└── "), indent + ("│   " if at else "    "))
                    )
    return "\n".join(lines)


def _width(stop: Stop) -> float:
    return _LETTER * len(printable(stop)) + 18 if isinstance(stop, str) else 0


def _depths(model: Model) -> dict[Stop, int]:
    """Each node's row: below its parents, and as near above its children as it can be."""
    depth: dict[Stop, int] = {}
    for name in model.order:
        depth[name] = 1 + max((depth[parent] for parent in model.nodes[name].parents), default=-1)
    for name in reversed(model.order):
        depth[name] = min((depth[child] - 1 for child in model.children[name]), default=depth[name])
    return depth


def _layout(model: Model) -> tuple[dict[Stop, tuple[float, float]], dict[Arc, list[Stop]]]:
    """The centre of each stop, as near to its relatives as its row allows, and the stops of each link."""
    depth, routes = _depths(model), dict[Arc, list[Stop]]()
    for parent, child in links_of(model):
        rows = range(depth[parent] + 1, depth[child]) if len(depth) < _MOST_STOPS else range(0)
        routes[parent, child] = [parent, *((parent, child, row) for row in rows), child]
        depth |= {(parent, child, row): row for row in rows}
    levels: list[list[Stop]] = [[] for _ in range(max(depth.values()) + 1)]
    above, below = ({stop: list[Stop]() for stop in depth} for _ in range(2))
    for stop, row in depth.items():
        levels[row].append(stop)
    for upper, lower in itertools.chain(*map(itertools.pairwise, routes.values())):
        above[lower].append(upper)
        below[upper].append(lower)
    across = {stop: float(at) for at, stop in enumerate(depth)}
    for relatives, rows_in_turn in [(above, levels), (below, levels[::-1])] * 3:
        for level in rows_in_turn:
            wish = {stop: statistics.fmean([across[n] for n in relatives[stop] or [stop]]) for stop in level}
            level.sort(key=wish.__getitem__)
            edge = -float("inf")
            for stop in level:
                across[stop] = max(wish[stop], edge + _width(stop) / 2)
                edge = across[stop] + _width(stop) / 2 + _GAP
            drift = sum(across[stop] - wish[stop] for stop in level) / max(len(level), 1)
            across |= {stop: across[stop] - drift for stop in level}
    left = min(across[stop] - _width(stop) / 2 for stop in across) - _GAP
    return {stop: (across[stop] - left, _HEIGHT + _LEVEL * depth[stop]) for stop in depth}, routes


def svg(model: Model) -> str:
    """Measured nodes are grey, linked ones have a heavy border, and links to a shared leaf are dashed."""
    (centres, routes), links, boxes = _layout(model), [], []
    for name, node in model.nodes.items():
        (x, y), width = centres[name], _width(name)
        dashes = ' stroke-dasharray="5 3"' * node.shared
        for parent in node.parents:
            stops = [centres[stop] for stop in routes[parent, name][:-1]]
            points = [(x0, y0 + side * _HEIGHT / 2) for x0, y0 in stops for side in (-1, 1)][1:]
            points.append((x + max(-width / 3, min(width / 3, (stops[-1][0] - x) / 8)), y - _HEIGHT / 2))
            line = "L".join(f"{across:.0f} {down:.0f}" for across, down in points)
            links.append(f'<path d="M{line}"{dashes}/>')
        boxes.append(
            f"<g><title>{html.escape(_described(node))}</title>"
            f'<rect x="{x - width / 2:.0f}" y="{y - _HEIGHT / 2:.0f}" width="{width:.0f}" height="{_HEIGHT}" '
            f'rx="9" fill="{"#eee" if node.feature else "#dcebfa"}" stroke="#456" '
            f'stroke-width="{3 if node.link else 1}"/>'
            f'<text x="{x:.0f}" y="{y + 4:.0f}">{html.escape(printable(name))}</text></g>'
        )
    width = max(x + _width(name) / 2 for name, (x, _) in centres.items()) + _GAP
    height = max(y for _, y in centres.values()) + _HEIGHT
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" font-family="monospace" font-size="12" text-anchor="middle">'
        '<marker id="lampi-arrow" refX="8" refY="4" markerWidth="8" markerHeight="8" orient="auto">'
        '<path d="M0 0L8 4L0 8z" fill="#789"/></marker>'
        f'{"".join(boxes)}<g stroke="#789" fill="none" marker-end="url(#lampi-arrow)">'
        f"{''.join(links)}</g></svg>"
    )


def dot(model: Model) -> str:
    """With the same marks as in the SVG."""
    quoted = {name: '"' + re.sub(r'["\\]', r"\\\g<0>", printable(name)) + '"' for name in model.nodes}
    lines = ['node [shape=box, style="rounded,filled", fillcolor="#dcebfa", color="#445566"]']
    for name, node in model.nodes.items():
        marks = ' [fillcolor="#eeeeee"]' * bool(node.feature) + " [penwidth=3]" * bool(node.link)
        if "&" in name:  # Graphviz would take it for the start of an entity
            marks += f" [label={quoted[name].replace('&', '&amp;')}]"
        lines.append(quoted[name] + marks)
        lines += [
            f"{quoted[parent]} -> {quoted[name]}{' [style=dashed]' * node.shared}" for parent in node.parents
        ]
    return "digraph {\n  " + ";\n  ".join(lines) + ";\n}"


def is_drawing(path: StrPath) -> bool:
    return suffix_of(path) in DRAWING.suffixes


def write(model: Model, path: StrPath, overwrite: bool = False) -> None:
    is_svg = suffix_of(path) == ".svg"
    text = f"{svg(model)}\n<!-- {DRAWING.mark} -->\n" if is_svg else f"{dot(model)}\n// {DRAWING.mark}\n"
    with replacing(path, DRAWING, overwrite) as file:
        file.write(text.encode())
