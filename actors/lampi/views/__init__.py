"""What traces look like in a terminal: one rich renderable per module."""
