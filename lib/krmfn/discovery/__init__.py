"""What catalogs offer to the Apps and HelmReleases in view."""
