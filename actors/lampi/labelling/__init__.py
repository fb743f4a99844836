"""Asking a person for the labels that teach most."""
