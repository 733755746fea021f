"""A real git repository, free of this machine's configuration."""

import os
import subprocess


class Repository:
    def __init__(self, path, monkeypatch):
        self.path = path
        for name in [name for name in os.environ if name.startswith("GIT_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        for role in ("AUTHOR", "COMMITTER"):
            monkeypatch.setenv(f"GIT_{role}_NAME", "Ada")
            monkeypatch.setenv(f"GIT_{role}_EMAIL", "ada@example.org")
        self.git("init", "--initial-branch=main")

    def git(self, *arguments, check=True):
        return subprocess.run(["git", *arguments], cwd=self.path, capture_output=True, text=True, check=check)

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message=Record")
