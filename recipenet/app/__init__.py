"""The assistant as a web page. It needs the `app` extra."""

from .serving import build_app, launch

__all__ = ["build_app", "launch"]
