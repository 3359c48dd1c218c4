"""What a git repository deploys: its clusters, their roots, and the objects that Flux builds."""
