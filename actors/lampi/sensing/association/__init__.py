"""Joining the boxes of successive frames into objects. Association only proposes; the network decides."""
