"""Helm's part: values, versions, fetching charts and rendering them."""
