"""Lists the web applications and site generators that have rules of their own.

To add one, subclass `rules.application.Application` in a new file here, and name it below.
"""

from sitecomb.applications import cgit, dokuwiki, doxygen, mediawiki, mkdocs, vitepress, wordpress
from sitecomb.rules.application import Applications

APPLICATIONS = Applications(
    cgit.Cgit(),
    dokuwiki.DokuWiki(),
    doxygen.Doxygen(),
    mediawiki.MediaWiki(),
    mkdocs.MkDocs(),
    vitepress.VitePress(),
    wordpress.WordPress(),
)
