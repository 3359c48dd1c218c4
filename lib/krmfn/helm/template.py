"""Running `helm template`."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from krmfn.core.stream import decode
from krmfn.errors import KrmError
from krmfn.helm.values.layers import Values, leaves, lookup
from krmfn.yaml import dump

_TIMEOUT_SECONDS = 60
_MOST_SHOWN = 600


class Release(NamedTuple):
    name: str
    namespace: str
    values: Values
    public_values: Values  # without the layers from Secrets


class HelmError(Exception):
    """Its text is Helm's own, which may quote any of the values."""


class Helm(NamedTuple):
    chart: Path
    home: Path  # so that neither the user's settings nor a kubeconfig have any effect
    flags: Sequence[str]

    def template(self, release: Release, *, check_schema: bool) -> str:
        """Secret values go through a pipe, and so into no process list or file."""
        program = shutil.which("helm")
        if program is None:
            message = "helm is not on the PATH; install it, or use this function's image"
            raise KrmError(message, code="render-failed")
        flags = [*self.flags, "--skip-tests", "--values=-", f"--namespace={release.namespace}"]
        flags += [] if check_schema else ["--skip-schema-validation"]
        flags += _integers(release)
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


def _integers(release: Release) -> Iterator[str]:
    """chart-operator gives a chart the whole numbers outside lists as integers, and so does
    `--set`. From a file they are floats, and 10000000 is printed as 1e+07."""
    for path, value in leaves(release.values):
        is_whole = type(value) in (int, float) and abs(value) < 2**63 and value == int(value)
        is_addressable = all(key and str(key).isprintable() for key in path)
        if is_whole and is_addressable and lookup(release.public_values, path) == value:
            keys = (re.sub(r"[\\.,=\[]", r"\\\g<0>", str(key)) for key in path)
            yield f"--set={'.'.join(keys)}={int(value)}"
