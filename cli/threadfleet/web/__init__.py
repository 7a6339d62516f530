"""The `web` process: health, metrics and a dashboard. It only reads."""
