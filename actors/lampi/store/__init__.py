"""The trace file: its layout, its reader and its writer."""
