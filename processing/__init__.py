"""The route from a post to its scores, and the worker that stores them."""
