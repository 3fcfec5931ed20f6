"""`--sitemaps` adds the pages that a site's sitemaps name."""
