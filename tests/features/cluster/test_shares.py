from hypothesis import given
from hypothesis import strategies as st

from sitecomb.features.cluster.hosts import correction


@given(st.lists(st.integers(0, 3_000), min_size=1, max_size=8), st.integers(0, 3_000))
def test_workers_that_each_correct_their_own_share_settle_on_an_even_one(shares, unowned):
    for _ in range(200):
        before = (list(shares), unowned)
        for n, mine in enumerate(shares):
            change = correction(mine, shares[:n] + shares[n + 1 :], unowned)
            shares[n] += change
            unowned -= change
        if (shares, unowned) == before:
            break

    assert (shares, unowned) == (before[0], 0)
    assert max(shares) <= max(min(shares) + 1, min(shares) * 1.15)
