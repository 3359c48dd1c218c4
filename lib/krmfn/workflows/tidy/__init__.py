"""The last step of a migration: leaving the repository as its owner would have written it."""
