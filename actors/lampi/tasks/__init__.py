"""The actor engine: a task for each node, and the λ and π messages between them. Start at `node.py`."""
