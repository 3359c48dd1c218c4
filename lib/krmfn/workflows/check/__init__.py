"""`krmfn check`: what would fail in each cluster, found before the commit."""
