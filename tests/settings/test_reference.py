from threadfleet_core.settings.reference import render


def test_the_page_matches_the_models(pytestconfig):
    page = (pytestconfig.rootpath / "docs/settings.md").read_text()
    assert page == render(), "docs/settings.md is out of date: run `make docs`"
