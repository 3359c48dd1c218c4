"""Handing a whole repository over to Flux. The entry point is `run.migrate`."""
