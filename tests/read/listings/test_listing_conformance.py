import json
from pathlib import Path

import pytest
import turbohtml

from sitecomb import urls
from sitecomb.read.listings.bucket import read_bucket
from sitecomb.read.listings.reading import read_listing

DATA = Path(__file__).parents[4] / "shared/data" / "listings"
if not DATA.is_dir():
    pytest.skip("the public listings data set is not beside the checkout", allow_module_level=True)
CASES = json.loads((DATA / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", CASES)
def test_a_real_servers_listing_gives_its_known_entries(name):
    case, body = CASES[name], (DATA / name).read_bytes()
    url = "http://files.test" + case["served_at"]
    if name.endswith(".xml"):
        listing = read_bucket(body, url)
    else:
        listing = read_listing(turbohtml.parse(body.decode("utf-8-sig")), url, url)

    assert listing.generated
    folders = sum(entry.is_folder for entry in listing.entries)
    assert (len(listing.entries) - folders, folders) == (case["files"], case["dirs"])
    found = {urls.name(entry.url.removesuffix("/")): entry for entry in listing.entries}
    for expected in case["entries"]:
        entry = found[expected["name"]]
        assert entry.is_folder == (expected["type"] == "dir")
        if "size" in expected:
            assert entry.size == pytest.approx(expected["size"], 0 if entry.size_exact else 0.01)
