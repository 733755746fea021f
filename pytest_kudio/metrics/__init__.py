"""One file for each family of metrics; the `Metric` record and its registry."""
