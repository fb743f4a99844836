"""Simulated recordings of a door, watched by a detector whose mistakes last a while."""

import numpy as np
import pandas as pd

from lampi import Link, Network, Node, Rule

OPEN = Rule("P(Door=open) > 0.5", "open", "alert", after=0.4, linger=0.6)


def recordings(seed, count=6, seconds=60, rate=10):
    random, frames, parts = np.random.default_rng(seed), seconds * rate, []
    for name in range(count):
        is_open = (random.random(frames) < 0.2 / rate).cumsum() % 2 == name % 2
        error, noise = np.zeros(frames), random.normal(size=frames)
        for at in range(frames):
            error[at] = 0.85 * error[at - 1] + 0.45 * noise[at]
        logit = np.where(is_open, 1, -1) + error + 0.6 * random.normal(size=frames)
        columns = {
            "Door": np.where(is_open, "open", "shut"),
            "Score": (1 / (1 + np.exp(-3 * logit))).round(4),
        }
        parts.append(pd.DataFrame({"sequence": f"day{name}", "time": np.arange(frames) / rate, **columns}))
    return pd.concat(parts, ignore_index=True)


def unlearned():
    door = Node("Door", ["open", "shut"], link=Link(persistence=5))
    return Network([door, Node("Score", parents="Door", bins=6)], rules=[OPEN])


def stated(**link):
    door = Node("Door", ["open", "shut"], table=[0.5, 0.5], link=Link(persistence=3, **link))
    score = Node("Score", ["low", "high"], "Door", [[0.2, 0.8], [0.8, 0.2]], bins=[0, 0.5, 1])
    return Network([door, score], rules=[OPEN])


def log_loss(beliefs, table):
    return -np.log(np.where(table.Door == "open", beliefs[:, 0], beliefs[:, 1])).mean()


def believed(results):
    return np.array([list(result.beliefs["Door"].values()) for result in results])
