"""The consent register: roster, history, keys and the gate."""
