"""The keyword arguments of the public API, for type checkers.

`python scripts/reference.py` writes this file from the definitions of the options.
"""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from os import PathLike
from typing import Literal, TypedDict


class FilterOptions(TypedDict, total=False):
    accept: str | Iterable[str]
    reject: str | Iterable[str]
    type: str | Iterable[str]
    reject_type: str | Iterable[str]


class Options(FilterOptions, total=False):
    scope: Literal["tree", "host", "domain", "any"]
    external: Literal["none", "scripts", "assets", "files"]
    depth: int | None
    seeds_only: bool
    reset_depth_offsite: bool
    follow: str | Iterable[str]
    skip: str | Iterable[str]
    skip_file: str | PathLike[str] | None
    drop_param: str | Iterable[str]
    links_in: str | Iterable[str]
    priority: str | Iterable[str]
    language: str | Iterable[str]
    language_share: float
    drop_other_languages: bool
    seeds_in_any_language: bool
    keep_empty_query: bool
    sitemaps: bool
    render: bool
    newer_than: str | None
    older_than: str | None
    min_bytes: int | str | None
    max_bytes: int | str | None
    follow_actions: bool
    safe: str | Iterable[str]
    ignore_nofollow: bool
    no_trap_rules: bool
    trust_changes: bool
    max_pages: int | None
    max_time: float | str | timedelta | None
    max_total: int | str | None
    halt_on_error: bool
    rate: float
    connections: int
    concurrency: int
    special_rate: bool
    max_requests: int | None
    time_window: float | str | timedelta | None
    block_duration: float | str | timedelta | None
    bandwidth: int | str | None
    ignore_robots: bool
    timeout: float | str | timedelta
    retries: int
    user_agent: str
    robots_name: str | None
    header: str | Iterable[str] | Mapping[str, str | Mapping[str, str]]
    user: str | None
    auth_no_challenge: bool
    login: str | None
    cookies: str | PathLike[str] | None
    proxy: str | None
    connect_timeout: float | str | timedelta | None
    ca_cert: str | PathLike[str] | None
    insecure: bool
    allow_private: bool
    public_only: bool
    allow_host: str | Iterable[str]
    no_netrc: bool
    state: str | PathLike[str] | None
    ray: str | None
    workers: int | None
    summary: str | PathLike[str] | None


class _List(TypedDict, total=False):
    output: str | PathLike[str] | None
    format: Literal["text", "tree", "json", "jsonl", "csv"]
    probe: bool


class ListCall(Options, _List, total=False):
    pass


class ListTable(FilterOptions, _List, total=False):
    pass


class _Get(TypedDict, total=False):
    output: str | PathLike[str]
    layout: Literal["tree", "type"]
    cut_dirs: int | None
    names: Literal["exact", "portable"] | None
    recheck: bool
    convert_links: bool
    delete: bool
    max_delete: int | None
    keep_versions: float | str | timedelta
    keep_versions_size: int | str | None
    dry_run: bool
    path_template: str | None
    sidecar_path: str | None
    sidecar_text: str
    walk_listed_pages: bool


class GetCall(Options, _Get, total=False):
    pass


class GetTable(FilterOptions, _Get, total=False):
    pass


class _Grep(TypedDict, total=False):
    ocr: bool
    term: str | Iterable[str]
    term_file: str | PathLike[str] | list[str | PathLike[str]]
    all: bool
    mode: Literal["default", "exact", "fuzzy", "regex"]
    edits: int | None
    whole_words: bool
    ignore_case: bool
    context: int
    urls_only: bool
    count: bool
    format: Literal["text", "json", "jsonl", "csv"]
    output: str | PathLike[str] | None


class GrepCall(Options, _Grep, total=False):
    pass


class GrepTable(FilterOptions, _Grep, total=False):
    keyword: str


class _Text(TypedDict, total=False):
    ocr: bool
    select: str | Iterable[str]
    drop: str | Iterable[str]
    whole_page: bool
    field: str | Iterable[str] | Mapping[str, str]
    each: str | None
    chunk_size: int
    no_links: bool
    format: Literal["markdown", "folder", "jsonl", "parquet", "csv"]
    output: str | PathLike[str] | None
    delete: bool
    max_delete: int | None


class TextCall(Options, _Text, total=False):
    pass


class TextTable(FilterOptions, _Text, total=False):
    chunks: bool


class _Map(TypedDict, total=False):
    output: str | PathLike[str] | None
    format: Literal["json", "jsonl", "csv"]
    links: bool
    check: bool


class MapCall(Options, _Map, total=False):
    pass


class MapTable(FilterOptions, _Map, total=False):
    pass


class _Check(TypedDict, total=False):
    output: str | PathLike[str] | None
    format: Literal["text", "json", "jsonl", "junit", "github"]
    base_url: str
    strict: bool
    redirects: bool
    max_cache_age: float


class CheckCall(Options, _Check, total=False):
    pass


class CheckTable(FilterOptions, _Check, total=False):
    pass


class _Archive(TypedDict, total=False):
    output: str | PathLike[str]
    format: str | Iterable[str]
    wet_file: str | None


class ArchiveCall(Options, _Archive, total=False):
    pass


class ArchiveTable(FilterOptions, _Archive, total=False):
    pass


class JobOptions(Options, total=False):
    output: str | PathLike[str]
    list: ListTable
    get: GetTable
    grep: GrepTable
    text: TextTable
    map: MapTable
    check: CheckTable
    archive: ArchiveTable
