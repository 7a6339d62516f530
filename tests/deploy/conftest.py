def pytest_configure(config):
    config.addinivalue_line("markers", "slow: takes minutes or fetches programs; run with -m slow")


def pytest_collection_modifyitems(config, items):
    if not config.option.markexpr:
        config.hook.pytest_deselected(items=[it for it in items if it.get_closest_marker("slow")])
        items[:] = [it for it in items if not it.get_closest_marker("slow")]
