"""Compares runs, trainings and suites: a page, with its figures and tables as files for a paper."""

from simdeck.experiments.report.options import ReportOptions
from simdeck.experiments.report.writing import Report, report

__all__ = ["Report", "ReportOptions", "report"]
