"""Plugs an archive's needs into a crawl."""

from sitecomb.engine.feature import Feature
from sitecomb.engine.policy.plan import Plan


class Exchanges(Feature):
    """Has the head of each request and response kept as it was sent."""

    def extend(self, plan: Plan) -> None:
        plan.keeps_exchanges = True
