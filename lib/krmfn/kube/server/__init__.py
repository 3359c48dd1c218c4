"""The local API server, which says what Kubernetes accepts and stores."""
