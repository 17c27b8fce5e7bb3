"""Other people's files, which add cases when they lie in ../shared/data beside the checkout."""

from tests.support.paths import ROOT

DATA = ROOT.parent / "shared/data"
CHART_SCHEMA = DATA / "z2jh-4.4.0-values.schema.yaml"
REAL_PROFILE_LISTS = sorted(DATA.glob("profile-lists/*.yaml"))


def pytest_terminal_summary(terminalreporter):
    found = {
        "the chart's whole schema": CHART_SCHEMA.exists(),
        "real hubs' profile lists": REAL_PROFILE_LISTS,
    }
    if missing := " and ".join(name for name, is_there in found.items() if not is_there):
        terminalreporter.write_line(f"Left out the cases on {missing}: not in ../shared/data.")
