"""What Flux makes of a HelmRelease and its source."""
