import pkgutil
import re
import subprocess
from pathlib import Path

import pytest

from script import references
from tau_core.config.schema import Settings

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
MANUAL = [README, *sorted(references.DOCS.rglob("*.md"))]
PAGES = [*MANUAL, ROOT / "CHANGELOG.md", ROOT / "benchmarks/README.md"]
SOURCES = [f for top in ("tau_core", "hub", "channels") for f in (ROOT / top).rglob("*.py")]


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_in(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("name", references.PAGES)
def test_a_generated_page_is_current(name):
    stored = (references.REFERENCE / name).read_text()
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


def test_links_lead_somewhere():
    broken = [
        (str(page.relative_to(ROOT)), str(target), anchor)
        for page in PAGES
        for target, anchor in links_in(page)
        if not target.exists() or (anchor and anchor not in anchors_in(target))
    ]
    assert broken == []


def test_the_readme_or_the_references_index_lists_every_page():
    indexes = [README, references.REFERENCE / "README.md"]
    listed = {target for index in indexes for target, _ in links_in(index)}
    assert set(PAGES) - listed == set()


def test_the_manual_is_short():
    pages = [page for page in MANUAL if references.REFERENCE not in page.parents]
    assert sum(len(page.read_text().split()) for page in pages) < 24_000


def test_a_release_is_refused_under_another_versions_tag():
    refused = subprocess.run([ROOT / "script/release", "v0.0.0"], capture_output=True, text=True)
    version = re.fullmatch(r"The tag is v0.0.0, but pyproject.toml says (.*)\.\n", refused.stderr)[
        1
    ]
    assert refused.returncode == 1
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text()
