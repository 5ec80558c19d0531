"""Transformers, without its load reports and progress bars. Import it from here."""

import transformers

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()

__all__ = ["transformers"]
