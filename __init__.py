"""Firstlight: nightly, consent-based screening of posts. `firstlight.jobs` is the public API."""

import os

# Set before these libraries are imported, whichever door the process came in by.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["GX_ANALYTICS_ENABLED"] = "false"
