"""Depth is the shortest path, in whatever order the answers arrive."""

import random
from collections import deque

import pytest

COST = {"link": 1, "frame": 0, "redirect": 0}


def random_graph(chance, addresses):
    """URL to its hops. A redirect has that one hop and no other."""
    graph = {}
    for url in addresses:
        if url != addresses[0] and chance.random() < 0.15:
            # Only onwards, so that there are no loops.
            later = addresses[addresses.index(url) + 1 :]
            graph[url] = [("redirect", chance.choice(later))] if later else []
        else:
            kinds = chance.choices(["link", "frame"], [9, 1], k=chance.randint(2, 3))
            graph[url] = [(kind, chance.choice(addresses)) for kind in kinds]
    return graph


def serve(chance, graph, sites):
    def answer(handler):
        hops = graph.get(handler.server.site.url(handler.path))
        if hops is None:
            return handler.reply("", 404)
        handler.stall(delays[handler.server.site.url(handler.path)])
        if hops and hops[0][0] == "redirect":
            return handler.reply("", 302, headers={"Location": hops[0][1]})
        forms = {"link": '<a href="{}">a link</a>', "frame": '<iframe src="{}"></iframe>'}
        return handler.reply("".join(forms[kind].format(url) for kind, url in hops))

    delays = {url: chance.choice([0, 0, 0, 0.01, 0.15]) for url in graph}
    for site in sites:
        site.fallback = answer


def within(graph, seed, limit, is_home=lambda url: True):
    """Every URL that some path reaches, when the count starts again on first leaving home."""
    seen, waiting = {(seed, 0, False)}, deque([(seed, 0, False)])
    while waiting:
        url, count, has_left = waiting.popleft()
        for kind, target in graph[url]:
            leaves = not has_left and not is_home(target)
            step = (target, 0, True) if leaves else (target, count + COST[kind], has_left)
            if step[1] <= limit and step not in seen:
                seen.add(step)
                waiting.append(step)
    return {url for url, _, _ in seen}


def fetched(*sites):
    return sorted(site.url(path) for site in sites for path in site.requested)


@pytest.mark.parametrize("seed", range(3))
def test_the_pages_within_a_depth_are_those_on_short_enough_paths(site, sitecomb, seed):
    chance = random.Random(seed)
    addresses = [site.url(f"/{n}.html") for n in range(120)]
    graph = random_graph(chance, addresses)
    serve(chance, graph, [site])
    expected = within(graph, addresses[0], 4)

    run = sitecomb.list(addresses[0], "--depth", 4, "--connections", 32)

    assert run.code == 0, run.err
    assert expected < within(graph, addresses[0], 5)
    assert fetched(site) == sorted(expected)


@pytest.mark.parametrize("seed", range(2))
def test_the_count_restarts_once_on_leaving_the_seeds_site(site, other_site, sitecomb, seed):
    chance = random.Random(seed)
    addresses = [(other_site if n % 4 == 3 else site).url(f"/{n}.html") for n in range(300)]
    graph = random_graph(chance, addresses)
    serve(chance, graph, [site, other_site])
    expected = within(graph, addresses[0], 3, lambda url: url.startswith(site.origin))

    options = ("--scope", "any", "--depth", 3, "--reset-depth-offsite", "--connections", 32)
    run = sitecomb.list(addresses[0], *options)

    assert run.code == 0, run.err
    assert expected > within(graph, addresses[0], 3)
    assert fetched(site, other_site) == sorted(expected)


def test_a_shorter_path_found_late_still_counts(site, sitecomb):
    site.page("/", "/slow", "/a").page("/a", "/b").page("/b", "/c")
    site.page("/slow", "/c", delay=0.3).page("/c", "/d").page("/d", "/e")

    sitecomb.list(site.url(), "--depth", 3)

    assert sorted(site.requested) == ["/", "/a", "/b", "/c", "/d", "/slow"]


def test_depth_zero_is_the_seed_with_what_it_embeds(site, sitecomb):
    site.html("/", '<link rel=stylesheet href="s.css"><a href="next.html">next</a>')
    site.file("/s.css", "p { background: url(p.png) }", "text/css").file("/p.png")

    run = sitecomb.get(site.url(), "--depth", 0)

    assert (run.code, set(sitecomb.saved(site.folder))) == (0, {"index.html", "s.css", "p.png"})
    assert "1 beyond --depth" in run.err


def test_each_folder_of_a_listing_costs_one_level(site, sitecomb):
    site.listing("/", "1.zip", "a/").listing("/a/", "2.zip", "b/").listing("/a/b/", "3.zip")

    run = sitecomb.list(site.url(), "--depth", 2)

    assert sorted(run.lines) == [site.url("/1.zip"), site.url("/a/2.zip")]
