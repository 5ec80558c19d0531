"""Firstlight: nightly, consent-based screening of posts. `firstlight.jobs` is the public API."""

import os

# Set before either library is imported, whichever door the process came in by.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
