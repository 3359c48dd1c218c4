"""Running kustomize, and the one model of what it does to each object."""
