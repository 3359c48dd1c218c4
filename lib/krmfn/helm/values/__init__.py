"""Helm values as layers: reading them, merging them, and saying which one set what."""
