"""The last stage of a migration: HelmReleases go where their Apps were defined and patched."""
