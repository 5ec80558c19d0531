"""The data exports that participants request from a platform, and donate."""
