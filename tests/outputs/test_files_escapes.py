def test_escapes_in_lower_case_are_requested_as_linked(site, sitecomb):
    paths = ["/%2e%2e%2fup.txt", "/caf%c3%a9.txt?sig=a%2fb", "/plain.txt"]
    for path in paths:
        site.file(path)
    site.page("/", *paths)

    assert sitecomb.get(site.url(), "--connections", 1).code == 0

    assert sorted(site.requested) == sorted(["/", *paths])
    assert "..%2Fup.txt" in sitecomb.saved(site.folder)
