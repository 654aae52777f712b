import pytest

from tau_core.codec import Codec
from tau_core.trace import MAX_LINK_CHARS, MAX_TYPED_CHARS, Trace, urls_in


def test_years_of_links_leave_the_newest_and_what_the_owner_typed():
    trace = Trace(urls={"example.com"})
    for page in range(300):
        links = [f"https://site.test/{page}/{n}" for n in range(100)]
        trace.absorb(Trace(links=["https://site.test/", *links]))
    assert MAX_LINK_CHARS / 2 < sum(map(len, trace.links)) <= MAX_LINK_CHARS
    assert {"https://site.test/", "https://site.test/299/0"} <= set(trace.links)
    assert "https://site.test/0/0" not in trace.links
    assert trace.urls == {"example.com"}


def test_years_of_typed_urls_leave_the_newest():
    trace, typed = Trace(), [f"https://site.test/{n:0200}" for n in range(2000)]
    for url in typed:
        trace.absorb(Trace(urls={url}))
    kept = trace.urls | set(trace.links)
    assert sum(map(len, kept)) <= MAX_LINK_CHARS + MAX_TYPED_CHARS
    assert kept >= set(typed[-400:])


def test_a_stored_copy_changes_nothing():
    trace, codec = Trace(True, {"a.test"}, links=["http://z.test/", "http://b.test/"]), Codec(Trace)
    copy = codec.decode(codec.encode(trace), "A trace")
    copy.absorb(trace)
    assert copy == trace


@pytest.mark.parametrize(
    "name", ["m.py", "m.py:12", "README.md", "run.sh", "a.tar.gz", "all.zip", "a.pdf", "user.name"]
)
def test_a_file_name_is_no_address(name):
    assert not urls_in(f"Look at {name}, or ({name}).")


@pytest.mark.parametrize(
    "name",
    [
        "example.com",
        "a.org:8080",
        "heise.de",
        "abc.com.py",
        "www.onet.pl",
        "docs.rs/x",
        "http://m.py",
    ],
)
def test_a_site_is_one(name):
    assert name in urls_in(f"Look at {name}.")
