import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tau_core.sandbox.run_later import harmless_part, runs_later

PIECES = [
    "[core]",
    "[alias]",
    '[remote "a"]',
    "\n",
    "\n",
    "\r",
    "\\",
    '"',
    " ",
    "#",
    "bare = ",
    "url = ",
]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, "pager = x", "[core] pager = x"]), max_size=12))
def test_git_finds_no_program_in_what_is_kept(pieces):
    kept = harmless_part("".join(pieces))
    listing = ["git", "config", "--file", "-", "--list", "--name-only"]
    keys = subprocess.run(listing, input=kept, text=True, capture_output=True, check=False).stdout
    assert set(keys.split()) <= {"core.bare", "remote.a.url"}
    assert harmless_part(kept) == kept


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        *(
            (path, True)
            for path in ("a/.git/hooks/x", ".GIT/Config", ".tau/x", "a/.envrc", "a/.git")
        ),
        *((path, True) for path in ("store/config", "half/refs/x", ".git/commondir")),
        *((path, False) for path in ("config", "src/hooks/use.js", ".git/HEAD", ".gitignore")),
    ],
)
def test_which_paths_run_later(tmp_path, path, expected):
    for folder in ("store/objects", "store/refs", "half/objects"):
        (tmp_path / folder).mkdir(parents=True)
    assert runs_later(tmp_path / path, tmp_path) == expected
