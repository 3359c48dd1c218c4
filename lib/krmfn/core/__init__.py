"""The SDK: objects, results and configs, and reading and writing the files that hold them."""
