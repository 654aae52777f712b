"""The shape of the source. Imports in functions and under ``TYPE_CHECKING`` count too."""

import graphlib
from pathlib import Path

import grimp

ROOT = Path(__file__).parents[1]


def test_no_module_imports_itself_by_way_of_others():
    channels = [f"channels.{file.parent.name}" for file in ROOT.glob("channels/*/__init__.py")]
    graph = grimp.build_graph("tau_core", "hub", "menubar", *channels, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}

    assert channels
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)


def test_the_hub_has_few_loose_modules():
    assert len(list(ROOT.glob("hub/*.py"))) <= 8
