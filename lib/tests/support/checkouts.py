"""A git checkout in which each stage of migrate is committed."""

from krmfn.yaml import dump
from support.hosts import call
from support.repositories import migrate

FORWARD = (["--write"], ["--adopt", "--confirmed"], ["--finish", "--confirmed"])
BACK = ["--back-out", "--confirmed"]


class Checkout:
    def __init__(self, folder, files, *arguments):
        self.folder, self.arguments = folder / "fleet", arguments
        for name, content in files.items():
            file = self.folder / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes((content if isinstance(content, str) else dump(content)).encode())
        call("git", "init", "--quiet", self.folder)
        self.commit()

    def commit(self):
        who = ("-c", "user.name=t", "-c", "user.email=t@example.com")
        call("git", "add", "--all", cwd=self.folder)
        call("git", *who, "commit", "--allow-empty", "--message=Stage", cwd=self.folder)

    def bytes(self):
        paths = (path for path in self.folder.rglob("*") if ".git" not in path.parts)
        return {str(p.relative_to(self.folder)): p.is_file() and p.read_bytes() for p in paths}

    def run(self, *flags):
        outcome = migrate(self.folder, *flags, *self.arguments)
        assert (outcome.exit_code, outcome.errors) == (0, {}), outcome.json
        self.commit()
        return outcome

    def forward(self, *flags, stages=3):
        """Returns the files before each stage."""
        before = []
        for stage in FORWARD[:stages]:
            before.append(self.bytes())
            self.run(*stage, *flags)
        return before

    def back_through(self, states, *flags):
        for state in reversed(states):
            outcome = self.run(*BACK, *flags)
            assert self.bytes() == state
        return outcome
