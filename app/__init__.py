"""The web app: pages for participants, guardians and staff, and the API."""
