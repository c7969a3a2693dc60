import os

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failed_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_skipped_in_ci((yield))


def _failed_if_skipped_in_ci(report):
    # CI installs every extra, so a skip there means that an install is missing.
    if report.skipped and os.environ.get("SYMLOSS_NO_SKIPS"):
        report.outcome = "failed"
    return report
