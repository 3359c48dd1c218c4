"""Running `helm template`."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from krmfn import KrmError
from krmfn.stream import decode
from krmfn.values.layers import Values
from krmfn.yaml import dump

_TIMEOUT_SECONDS = 60
_MOST_SHOWN = 600


class Release(NamedTuple):
    name: str
    namespace: str
    values: Values


class HelmError(Exception):
    """Its text is Helm's own, which may quote any of the values."""


class Helm(NamedTuple):
    chart: Path
    home: Path  # so that neither the user's settings nor a kubeconfig have any effect
    flags: Sequence[str]

    def template(self, release: Release, *, check_schema: bool) -> str:
        """The values go through a pipe, and so into no process list or file."""
        program = shutil.which("helm")
        if program is None:
            message = "helm is not on the PATH; install it, or use this function's image"
            raise KrmError(message, code="render-failed")
        flags = [*self.flags, "--skip-tests", "--values=-", f"--namespace={release.namespace}"]
        flags += [] if check_schema else ["--skip-schema-validation"]
        try:
            done = subprocess.run(
                [program, "template", *flags, "--", release.name, self.chart],
                input=dump(release.values).encode(),
                capture_output=True,
                env={"HOME": str(self.home), "PATH": os.environ.get("PATH", "")},
                timeout=_TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            message = f"Helm did not finish within the limit of {_TIMEOUT_SECONDS} seconds"
            raise KrmError(message, code="limit-exceeded") from None
        except OSError as error:
            raise KrmError(f"helm cannot be run: {error.strerror}", code="render-failed") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").split("Error: ", 1)[-1]
            raise HelmError(" ".join(said.partition("Use --debug")[0].split())[:_MOST_SHOWN])
        return decode(done.stdout)
