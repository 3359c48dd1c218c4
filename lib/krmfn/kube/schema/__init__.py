"""Schemas as Helm (`validator`, slow to import) and the API server (`structural`) apply them."""
