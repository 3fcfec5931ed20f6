"""The yield rule stops varying a parameter once that has stopped bringing anything new.

A *view* is a page that offers ways to sort or filter itself. A *term* is one word of a parameter's
value, an *address* is a URL without its query, and a *sample* is a deferred URL that is requested
to see what it brings. A *trial* is a group of URLs that are sampled, and left out, together.

A link that may be only another view of a page is deferred until its origin's queue is empty. Then a
round counts what the last samples have brought, and queues the next. Both go in a fixed order, so
the same site gives the same samples at any speed, after a kill, and on the next night.

| A deferred URL | Is requested |
|---|---|
| Has a term that is new at its address | Unless it only gives copies, or barren views offer it |
| Only combines known terms | While the trial of its least fruitful parameter lasts |
| Combines them, on a page with content of its own | Unless it adds an order, or only gives copies |

A trial lasts for a few samples, and for longer the later it last brought something. What is left
when it ends is a repeat, unless there is doubt: its samples had content of their own, combinations
have shown rows that their wider views lack, or the parameters have mostly given one blank page. The
trial is then far longer, and what is left is cut as a trap, which fails the run.

In a parser, `page_lines` digests each page and `views` classifies it. In each round of `rule`,
`counting` adds the samples to the `tallies`, and `sampling` chooses the next from those. `doubts`,
`lists` and `resampling` gather what tells repeats from content that has not been seen yet.
"""
