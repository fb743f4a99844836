"""The E step through time for a plain chain, whose only linked node is a root.

Its beliefs say all that there is to know of its moves and of its observed leaves. That is many times
quicker than solving a joint belief for each of those families in every frame.
"""

import numpy as np

from lampi.inference import kernel
from lampi.inference.moves import Moves
from lampi.inference.sequence import SolvedSequence
from lampi.jit import compiled
from lampi.model.table import Floats
from lampi.tables.cases import Ints


def add_chain_counts(
    sequence: SolvedSequence, counts: dict[str, Floats], moves: dict[str, Floats], length_of: Ints
) -> set[str]:
    """Add to the `counts` and `moves` of as many nodes as this way serves, and name them.

    `length_of` is each frame's place in the moves, or -1 if no time has passed.
    """
    model, cases = sequence.model, sequence.table.cases
    root, *others = (node for node in model.nodes.values() if node.link)
    if others or root.parents:
        return set()
    smoothed = sequence.carried_belief(root.name, smoothed=True)
    leaves = [
        model.nodes[name]
        for name in model.children[root.name]
        if name in counts and name not in cases.likelihoods
        if len(model.nodes[name].parents) == 1 and not model.children[name]
    ]
    for leaf in leaves:
        cells = cases.code(leaf.name) + 1  # the first is for the frames in which it is missing
        seen = np.array([np.bincount(cells, belief, len(leaf.states) + 1) for belief in smoothed.T])
        counts[leaf.name] += seen[:, 1:] + seen[:, :1] * leaf.table
    if root.name in counts:
        counts[root.name] += smoothed.sum(axis=0)
    if root.name in moves:
        filtered = sequence.carried_belief(root.name, smoothed=False)
        for block in Moves(model, [root.name], cases, sequence.table.steps).blocks(kernel.LINEAR):
            _add_moves(
                filtered,
                smoothed,
                block.frames.start,
                block.matrices,
                block.matrix_of,
                length_of,
                moves[root.name][:, 0],
            )
    return {root.name, *(leaf.name for leaf in leaves)}


@compiled
def _add_moves(
    filtered: Floats,
    smoothed: Floats,
    first: int,
    matrices: Floats,
    matrix_of: Ints,
    length_of: Ints,
    moves: Floats,
) -> None:
    """Share each state's smoothed belief among the states that it may have come from."""
    size, shares = filtered.shape[1], np.empty(filtered.shape[1])
    for frame in range(first, first + len(matrix_of)):
        length, matrix = length_of[frame], matrix_of[frame - first]
        if length >= 0:
            for now in range(size):
                predicted = 0.0
                for before in range(size):
                    predicted += filtered[frame - 1, before] * matrices[matrix, before, now]
                shares[now] = smoothed[frame, now] / max(predicted, 1e-300)
            for before in range(size):
                for now in range(size):
                    moves[length, before, now] += (
                        filtered[frame - 1, before] * matrices[matrix, before, now] * shares[now]
                    )
