"""`krmfn install`. `make hosts` and the image of the commands run it too."""

import os
import sys
from pathlib import Path

from support.files import write
from support.hosts import call, program
from support.one_cluster import chart, files, release, workload

# This machine's conda-forge has every package, so a script stands in for one that lacks some.
PICKY = '#!/bin/sh\ncase "$*" in *etcd*) echo "nothing provides etcd" >&2; exit 1;; esac\nexec REAL "$@"\n'


def test_the_commands_find_what_it_installs_and_it_goes_on_past_a_missing_package(tmp_path):
    installer = write(
        tmp_path / "bin", {"micromamba": PICKY.replace("REAL", program("micromamba"))}
    )
    (installer / "micromamba").chmod(0o755)
    path = os.pathsep.join(map(str, (Path(sys.executable).parent, installer, "/usr/bin", "/bin")))
    env = {"PATH": path, "XDG_DATA_HOME": str(tmp_path / "data")}
    done = call("krmfn", "install", env=env, check=False)
    assert done.returncode == 1
    assert "nothing provides etcd. setup-envtest has these" in done.stderr

    folder = write(
        tmp_path / "repo", files(release("web")) | chart("web", {"templates/a.yaml": workload()})
    )
    for flux in ("2.7", "2.8"):
        done = call(
            "krmfn", "check", folder, "--offline", "--strict", f"--flux-version={flux}", env=env
        )
        assert "1 release. Not checked: 2 built-in objects' fields." in done.stdout


def test_it_needs_an_installer(tmp_path):
    done = call("krmfn", "install", env={"PATH": str(tmp_path)}, check=False)
    assert (done.returncode, "micromamba, mamba or conda" in done.stderr) == (1, True)
