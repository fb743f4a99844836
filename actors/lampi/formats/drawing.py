"""Drawing a network, as a tree of text for terminals, as SVG, or as DOT for Graphviz."""

import html
import statistics

from lampi.files import Kind, StrPath, printable, replacing, suffix_of
from lampi.model.model import Model
from lampi.model.node import Node

DRAWING = Kind.marked("drawing of a network", ".svg", ".dot", ".gv")
MOST_DRAWN = 500
_DEEPEST = 24  # levels of indentation; deeper nodes continue below, starting from the margin
_LONGEST_STATES = 40
_LETTER, _HEIGHT, _GAP, _LEVEL = 7.5, 26, 16, 76  # pixels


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


def _width(name: str) -> float:
    return _LETTER * len(printable(name)) + 18


def _positions(model: Model) -> dict[str, tuple[float, float]]:
    """The centre of each node: below its parents, and as near to its relatives as its row allows."""
    depth: dict[str, int] = {}
    for name in model.order:
        depth[name] = 1 + max((depth[parent] for parent in model.nodes[name].parents), default=-1)
    levels: list[list[str]] = [[] for _ in range(max(depth.values()) + 1)]
    for name in reversed(model.order):
        depth[name] = min((depth[child] - 1 for child in model.children[name]), default=depth[name])
    for name in model.nodes:
        levels[depth[name]].append(name)
    across = {name: float(at) for at, name in enumerate(model.nodes)}
    parents = {name: node.parents for name, node in model.nodes.items()}
    for relatives, rows in [(parents, levels), (model.children, levels[::-1])] * 3:
        for level in rows:
            wish = {name: statistics.fmean(across[n] for n in relatives[name] or [name]) for name in level}
            level.sort(key=wish.__getitem__)
            edge = -float("inf")
            for name in level:
                across[name] = max(wish[name], edge + _width(name) / 2)
                edge = across[name] + _width(name) / 2 + _GAP
            drift = sum(across[name] - wish[name] for name in level) / max(len(level), 1)
            across |= {name: across[name] - drift for name in level}
    left = min(across[name] - _width(name) / 2 for name in across) - _GAP
    return {name: (across[name] - left, _HEIGHT + _LEVEL * depth[name]) for name in model.nodes}


def svg(model: Model) -> str:
    """Measured nodes are grey, linked ones have a heavy border, and links to a shared leaf are dashed."""
    centres, links, boxes = _positions(model), [], []
    for name, node in model.nodes.items():
        (x, y), width = centres[name], _width(name)
        dashes = ' stroke-dasharray="5 3"' * node.shared
        for x0, y0 in map(centres.__getitem__, node.parents):
            top, bottom = y0 + _HEIGHT / 2, y - _HEIGHT / 2
            aim = x + max(-width / 3, min(width / 3, (x0 - x) / 8))
            links.append(f'<path d="M{x0:.0f} {top:.0f}L{aim:.0f} {bottom:.0f}"{dashes}/>')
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
        f'{"".join(boxes)}<g stroke="#789" marker-end="url(#lampi-arrow)">{"".join(links)}</g></svg>'
    )


def dot(model: Model) -> str:
    """With the same marks as in the SVG."""
    quoted = {
        name: '"' + printable(name).replace("\\", "\\\\").replace('"', '\\"') + '"' for name in model.nodes
    }
    lines = ['node [shape=box, style="rounded,filled", fillcolor="#dcebfa", color="#445566"]']
    for name, node in model.nodes.items():
        marks = ' [fillcolor="#eeeeee"]' * bool(node.feature) + " [penwidth=3]" * bool(node.link)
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
