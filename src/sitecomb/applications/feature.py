"""Plugs the applications into a crawl. Every crawl has them."""

from sitecomb.applications import APPLICATIONS
from sitecomb.engine.feature import Feature
from sitecomb.engine.policy.plan import Plan


class KnownApplications(Feature):
    """Hands the list of applications to the engine."""

    def extend(self, plan: Plan) -> None:
        plan.applications = APPLICATIONS
