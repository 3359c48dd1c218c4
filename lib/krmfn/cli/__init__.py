"""The `krmfn` command: every function, and the commands for people."""
