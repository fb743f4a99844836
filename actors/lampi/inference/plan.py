"""The plan that both engines follow, made for the evidence at hand."""

import math
from typing import Literal

import attrs
import numpy as np

from lampi.errors import TooLarge
from lampi.inference import elimination, steps
from lampi.inference.arrays import Ints, Packed, Program
from lampi.inference.clusters import (
    ALTERNATIVES,
    MOST_WORK,
    Tree,
    clique_tree,
    node_tree,
    split_tree,
    too_much_work,
)
from lampi.inference.factors import Factors
from lampi.inference.limits import MEMORY
from lampi.model.table import Floats

Shape = Literal["one", "many", "nodes"]
"""Cliques for one case at a time or for many, or a cluster for each node where there is no loop."""

_MOST_CUTSET_CASES = 2**16


@attrs.frozen(slots=False, eq=False)
class Plan:
    """A tree of clusters and the program of its messages. See `steps.assemble`."""

    names: tuple[str, ...]
    tree: Tree
    program: Program
    packed: Packed
    outward: Ints
    space: int
    """Numbers in the work array for one case."""
    answers: int
    """Numbers in the answer for one case: the wanted tables, and then log P(evidence)."""
    rows: Ints
    """The row of the case's codes that holds each variable's state, or -1 if it is summed over."""
    cutset: tuple[int, ...]
    """The number of states of each variable that is conditioned on. Their rows come last."""

    @property
    def bytes(self) -> int:
        """Roughly."""
        return self.program.members.nbytes + 2 * self.program.tables.nbytes + 2 * self.program.steps.nbytes

    @property
    def footprint(self) -> int:
        """Numbers that each of many cases needs at once: the work array, and the kernel's own rows."""
        return self.space + len(self.tree.homes) + len(self.rows)

    @property
    def message_size(self) -> int:
        """Numbers in all the messages of one case."""
        return self.space - int(self.program.wanted[-1])

    def table(self, cluster: int) -> int:
        """The table that a cluster sends to its parent. The next one is the reply."""
        return len(self.tree.homes) + 3 * cluster

    def entries(self, table: int) -> range:
        """Where a table lies in the work array."""
        _, _, offset, size, _ = self.program.tables[table].item()
        return range(offset, offset + size)

    def is_constant(self, table: int) -> bool:
        """Whether it is one of the network's own tables, which are not in the work array."""
        return bool(self.program.tables[table]["constant"])

    def operands(self, step: int) -> tuple[list[int], list[int]]:
        """The tables that a step reads, and those that it writes."""
        _, first, inputs, outputs, _ = self.program.steps[step].item()
        tables = self.program.operands[first : first + inputs + outputs].tolist()
        return tables[:inputs], tables[inputs:]

    def scope(self, table: int) -> tuple[str, ...]:
        first, last, *_ = self.program.tables[table].item()
        return tuple(self.names[variable] for variable in self.program.members[first:last])

    def is_node(self, cluster: int) -> bool:
        return cluster >= len(self.tree.parents) - len(self.tree.owners)

    def title(self, cluster: int) -> str:
        """A node's own name, or a clique's members in braces."""
        if self.is_node(cluster):
            return self.names[self.tree.owners[cluster - len(self.tree.parents)]]
        return "{" + ", ".join(self.members(cluster)) + "}"

    def members(self, cluster: int) -> tuple[str, ...]:
        return self.scope(self.table(cluster) + 2)


def make_plan(
    factors: Factors,
    rows: Ints,
    given: Ints,
    wanted: Ints,
    *,
    shape: Shape = "one",
    everything: bool = False,
    memory: float = MEMORY,
    condition: bool = True,
) -> Plan:
    """Plan for the `wanted` scopes, with a likelihood over each `given` one and the states in `rows`.

    Nodes that bear on none of these are left out, unless `everything` counts. If the messages would take
    more than `memory` bytes, it conditions on the variables that weigh most in the cliques until they fit.
    """
    fixed = rows >= 0
    needed = np.ones_like(fixed) if everything else fixed.copy()
    tables = elimination.ancestry(factors.scopes, factors.order, needed, given, wanted)
    constants = len(tables) - len(given) - len(wanted)
    cutset: list[int] = []
    while True:
        tree = (node_tree if shape == "nodes" else clique_tree)(factors, tables, fixed)
        if shape != "nodes":
            tree = split_tree(factors, tables, constants + len(given), tree, shape == "many")
        cases = math.prod(cutset)
        if cases * tree.work > MOST_WORK:
            raise too_much_work(cases * tree.work)
        packed, outward, space = steps.assemble(
            factors.sizes,
            factors.scopes,
            factors.offsets,
            tables,
            constants,
            len(given),
            tree.clusters,
            tree.parents,
            tree.homes,
            shape != "nodes" and not everything,
        )
        program = Program(*packed)
        first, last = program.wanted.item(0), program.wanted.item(-1)
        if 8 * (space - last) <= memory:
            answers = last - first + 1
            return Plan(factors.names, tree, program, packed, outward, space, answers, rows, tuple(cutset))
        burden = _burden(factors, program, len(tables)) * ~fixed
        variable = int(burden.argmax())
        cutset.append(int(factors.sizes[variable]))
        if not (condition and burden[variable]) or math.prod(cutset) > _MOST_CUTSET_CASES:
            raise TooLarge(
                f"the messages would take {8 * (space - last):,} bytes"
                + (f" even in each of {cases:,} cases of a cutset" if cases > 1 else "")
                + f", and the budget is {memory:,.0f}; {ALTERNATIVES}"
            )
        rows = rows.copy()
        rows[variable], fixed[variable] = rows.max() + 1, True


def _burden(factors: Factors, program: Program, first: int) -> Floats:
    """The entries of messages that fixing each variable would save, for each doubling of the cases."""
    saved = np.zeros(len(factors.sizes))
    for start, end, _, size, _ in program.tables[first::3].tolist():
        saved[program.members[start:end]] += size
    return np.asarray(saved * (1 - 1 / factors.sizes) / np.log2(factors.sizes.clip(min=2)))
