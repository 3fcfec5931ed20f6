"""Checks links, by asking for what pages link to and embed only to see that it answers.

It gathers facts: how each URL ended, each page's targets and each page's anchors. The verdicts
are made from those in `outputs.check`.
"""
