"""Cases: who a reviewer should look at, and what they are shown."""
