"""Scenarios, and the pipeline that runs one on a source."""
