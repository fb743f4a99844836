"""Turning a trace into tables, pictures, video and plots."""
