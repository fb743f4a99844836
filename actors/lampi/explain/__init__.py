"""Explanations computed from a trace, as plain data."""
