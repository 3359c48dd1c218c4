"""The steps of the commands for whole repositories. The knowledge is in the layers below."""
