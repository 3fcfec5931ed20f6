"""`serve`: shows what was saved to a browser. It never changes what it shows.

`watcher` keeps the `contents` of a source current, and their `catalog` for a date matches a URL to
a saved answer. `ports` gives each site a port for each date, and so an origin of its own, and
`addresses` maps URLs to it. `responses` decides each answer there: `isolation` says what a site may
load, and `relinking` points its pages at the server. Our own `pages` have another port.

A date is part of an origin, and not a cookie, as every port of a host shares its cookies. A proxy
would need no relinking, but the user would have to set up the browser and trust a certificate.
"""
