import pkgutil
import re
import subprocess
from pathlib import Path

import pytest

from script import references
from tau_core.config.schema import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCES = [f for top in ("tau_core", "hub", "channels") for f in (ROOT / top).rglob("*.py")]


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", references.PAGES)
def test_a_generated_page_is_current(name):
    stored = (references.DOCS / name).read_text()
    assert stored == references.PAGES[name](), "Run: python -m script.references"


def test_every_key_is_explained():
    for path, model in references.tables_in(Settings, ""):
        keys = references.rows_of(model).keys() - {"component_tables", "profiles"}
        assert keys == references.notes_of(model).keys(), path
    for name, (target, page) in references.COMPONENTS.items():
        words = set(re.findall(r"\w+", (references.DOCS / page).read_text()))
        for path, model in references.tables_in(pkgutil.resolve_name(target), name):
            assert model.model_fields.keys() <= words, path


def test_every_component_table_is_in_the_reference():
    defining = (f for f in SOURCES if re.search(r"class \w*Settings\(Table\)", f.read_text()))
    modules = {".".join(file.relative_to(ROOT).with_suffix("").parts) for file in defining}
    listed = {target.partition(":")[0] for target, _ in references.COMPONENTS.values()}
    assert modules - {Settings.__module__} == listed


def test_links_lead_somewhere_and_the_readme_reaches_every_page():
    links = {
        page: re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)) for page in PAGES
    }
    for page, found in links.items():
        for path, anchor in found:
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors_in(target), (page.name, path, anchor)
    assert {ROOT / path for path, _ in links[PAGES[0]]} >= set(PAGES[1:])


def test_a_release_is_refused_under_another_versions_tag():
    refused = subprocess.run([ROOT / "script/release", "v0.0.0"], capture_output=True, text=True)
    version = re.fullmatch(r"The tag is v0.0.0, but pyproject.toml says (.*)\.\n", refused.stderr)[
        1
    ]
    assert refused.returncode == 1
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text()
