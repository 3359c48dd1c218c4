"""What holds for any Kubernetes object: images, schemas and order."""
