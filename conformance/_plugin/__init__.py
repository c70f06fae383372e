"""The pytest plugin. Every pytest run imports it, so whatever is heavy is imported on first use."""

pytest_plugins = [f"{__name__}.{part}" for part in ("options", "fixtures", "hooks", "proxy", "checks", "reporting")]
