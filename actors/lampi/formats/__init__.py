"""Reading and writing network files, and drawing networks."""
