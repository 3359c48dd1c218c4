"""`krmfn diff`: what the working tree changes in each cluster, against a git revision."""
