"""Handing a whole repository over to Flux. `run.migrate` is the way in."""
