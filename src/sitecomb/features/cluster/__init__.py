"""Runs one crawl on several workers, which meet only in PostgreSQL and in the output folder.

A worker is the usual loop with another coordinator.

- Workers commit in turn, under one lock (`store.postgres.connection`), so the frontier's logic
  needs no second version. Archive bytes are written outside that lock.
- Each transaction first reads the worker's lease, as a frozen worker may wake at any time.
- Each worker claims or gives up hosts until it has an even share of the busy ones, so that no URL
  needs a lease. It posts links to another's host in the `lanes` table.
- A redirect or a script can lead any worker to any host. Only the first in line in the `permits`
  table sends to it, and first waits one pacing window.
- A survivor finishes a dead worker's renames, and seals copies of its archive files.
- A worker that loses its lease joins again under a new number, and is recovered like a dead one.
- The last worker to find the frontier empty writes the indexes, manifests and result files.
"""
