"""Tells someone who gives a flag of wget's what to use instead."""

from collections.abc import Sequence

import click

from sitecomb.common.patterns import lazy_regex

_ADVICE = {
    "-r --recursive -m --mirror": "not needed: `sitecomb get URL` follows links by default",
    "-np --no-parent": "not needed: a crawl stays below the URL's folder; see --scope",
    "-p --page-requisites": "not needed: get takes what pages embed; see --external",
    "-c --continue -N --timestamping -nc --no-clobber": "not needed: run the same command again",
    "-k --convert-links -E --adjust-extension": "use `sitecomb get --convert-links`",
    "-l --level": "use --depth N",
    "-A": "use --type LIST, or --accept RE",
    "-R": "use --reject-type LIST, or --reject RE",
    "-X --exclude --exclude-directories --exclude-domains --reject-regex": "use --skip RE",
    "-I --include --include-directories --accept-regex": "use --follow RE",
    "-H --span-hosts -D --domains": "use --scope domain, --scope any or --external",
    "-P --directory-prefix -O --output-document": "use --output",
    "-nH --no-host-directories --cut-dirs": "use `sitecomb get --cut-dirs N`, where N may be 0",
    "-nd --no-directories": "use `sitecomb get --layout`",
    "-i --input-file": "use --urls FILE",
    "-w --wait --random-wait": "use --rate N, in requests a second: a wait of 2 is --rate 0.5",
    "--limit-rate": "use --bandwidth SIZE",
    "-Q --quota": "use --max-total SIZE",
    "-t --tries": "use --retries N",
    "-T --read-timeout": "use --timeout TIME",
    "-e --execute": "for robots=off, use --ignore-robots; for a proxy, --proxy URL",
    "-U": "use --user-agent TEXT",
    "-nv --no-verbose": "use --quiet",
    "--load-cookies": "use --cookies FILE",
    "--password --http-user --http-password": "use --user NAME:PASSWORD",
    "--no-proxy": "use --proxy none",
    "--no-check-certificate": "use --insecure",
    "--ca-certificate": "use --ca-cert FILE",
    "--spider": "use `sitecomb list URL`, or `sitecomb map URL --check`",
    "--warc-file": "use `sitecomb archive URL`",
}
# In a bundle such as `-rnpl2`, `n` takes one more letter, and some flags take the rest as a value.
_BUNDLED = lazy_regex(r"(n.)|([ADIOPQRTUXdeilotw]).*|(.)")


def with_advice(error: click.NoSuchOption, ctx: click.Context, args: Sequence[str]) -> Exception:
    """Return the error, with a line of advice for each of wget's flags among the arguments."""
    given: list[str] = []
    for word in args[: args.index("--")] if "--" in args else args:
        if word.startswith("--"):
            given.append(word.partition("=")[0])
        elif word.startswith("-"):
            given += ("-" + "".join(groups) for groups in _BUNDLED.findall(word[1:]))
    own = {name for param in ctx.command.get_params(ctx) for name in param.opts}
    advice = {flag: text for flags, text in _ADVICE.items() for flag in flags.split()}
    found = [flag for flag in dict.fromkeys(given) if flag in advice and flag not in own]
    if not found:
        return error
    # Click reads `-np` as `-n -p`, and would blame `-n`.
    is_first = error.option_name == (found[0] if found[0][1] == "-" else found[0][:2])
    start = f"No such option {found[0]!r}." if is_first else error.format_message()
    lines = "".join(f"\n  {flag:<{max(map(len, found))}}  {advice[flag]}" for flag in found)
    return click.UsageError(f"{start}\nIn place of wget's flags:{lines}", ctx)
