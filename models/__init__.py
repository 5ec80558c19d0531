"""Inference, prompts and weights. Nothing here touches the database."""
