"""The mirror as a Scrapy spider: a `CrawlSpider` with a `LinkExtractor`, held to the seed's host.

scrapy runspider benchmarks/spider.py -a seed=URL -a output=DIR
"""

from pathlib import Path
from typing import ClassVar
from urllib.parse import unquote, urlsplit

from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule


class Mirror(CrawlSpider):
    name = "mirror"
    custom_settings: ClassVar = {
        "CONCURRENT_REQUESTS_PER_DOMAIN": 8,
        "DOWNLOAD_DELAY": 0,
        "HTTPPROXY_ENABLED": False,
        "LOG_LEVEL": "WARNING",
        "ROBOTSTXT_OBEY": True,
        "TELNETCONSOLE_ENABLED": False,
    }

    def __init__(self, seed, output, **arguments):
        site = urlsplit(seed)
        self.start_urls, self.allowed_domains = [seed], [site.hostname]
        self.folder = Path(output, site.hostname)
        links = LinkExtractor(
            allow_domains=[site.netloc],
            tags=("a", "area", "link", "img", "script"),
            attrs=("href", "src"),
            deny_extensions=(),
        )
        self.rules = [Rule(links, callback="save", follow=True)]
        super().__init__(**arguments)

    def save(self, response):
        path = self.folder / unquote(urlsplit(response.url).path).lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(response.body)
