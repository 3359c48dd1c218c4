"""What the clusters have."""
