"""`serve`: shows what `get` and `archive` saved to a browser. It never writes to their folders.

A `saved.source.Source` reads the results, and `catalog` matches a URL to one of them.
`addresses` gives each URL its place on loopback, `relinking` points pages there, `responses`
decides each answer and `server` sends it. A proxy would need no relinking, but the user would have
to set up the browser and trust a certificate.
"""
