"""Holds what a pass does when its queue is empty: the steps in `steps.EndOfPass`, in order."""
