"""The console scripts: `krmfn_functions._scripts:set_image` runs set-image.

They are outside the library, so that they can prepare the process before it is imported.
"""

import gc
import os
from collections.abc import Callable
from importlib import import_module


def __getattr__(name: str) -> Callable[[], None]:
    if name.startswith("_"):
        raise AttributeError(name)

    def run() -> None:
        gc.disable()  # `serve` disables it anyway, and doing so now speeds up the imports
        # Otherwise pydantic searches every installed package for plugins, and we use none.
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
        from krmfn.runner import main

        main(getattr(import_module(f"krmfn_functions.{name}.function"), name))

    return run
