"""What is written once, when a run has stopped crawling."""
