"""Reads what was saved, as it is now or as it was at a date. It never writes to what it reads.

Every command goes through a `source.Source`, in one of two ways:

- `grep` and `text` read all its documents in turn. `walk` finds the files, `kinds` picks out those
  that hold many, and `archive.captures` and `corpus` give theirs as `items`.
- `serve`, `restore`, `why` and `changes` ask for a URL. A `mirror`, an `archive` or a plain folder
  gives it as versions, which `base` defines. `state_facts` holds what a crawl's state adds.

Both end in the same two readers: `mirror.copies` for a file, and `archive.warc` for a record. A
crawl calls those itself, through `Storage.copy_of`, as it knows where its copy is.
"""
