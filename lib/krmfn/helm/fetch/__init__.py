"""Reading chart repositories: HTTP(S), OCI registries and folders. Nothing is written to disk."""
