"""Plugs `--language` into a crawl."""

from sitecomb.engine.feature import Feature
from sitecomb.engine.policy.plan import Plan
from sitecomb.features.languages.rule import LanguageRule


class Languages(Feature):
    """Has each page judged by the languages of its text."""

    def extend(self, plan: Plan) -> None:
        plan.pages.rule = LanguageRule(plan.job, plan.outputs)
