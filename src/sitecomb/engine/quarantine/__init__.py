"""Keeps an error page that came with status 200 from replacing a good copy.

One such answer looks like an edit. What gives it away is that other URLs get the same answer. So
`changes` describes how each answer differs from the stored one, `holding` keeps what the answer
would write out of the results, and `review` releases or rejects it when the pass has run out of
other work. Until then the good copy is untouched, so no kill or budget can expose an error page.
"""
