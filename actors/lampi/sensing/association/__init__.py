"""Joining the boxes of successive frames into objects. Association only proposes; the network decides.

The kernels here make arrays only with `np.empty`, which compiles several times faster than `np.zeros`.
"""
