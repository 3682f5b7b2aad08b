"""The page as a Gradio app.

It is one HTML component, because Gradio's own table cannot mark a cell while it can be edited. `page.js` sends what
the user did to a method of `Page`, and shows the parts that come back.
"""

import warnings
from collections.abc import Callable
from importlib.resources import files
from threading import Lock
from typing import Any

import gradio as gr

from modeling_recipenet import RecipeError

from ..console import quiet_libraries
from ..new_categories import NewCategoryWarning
from .page import MAX_UPLOAD_BYTES, Page

_PRIVATE: dict[str, Any] = {
    "server_name": "127.0.0.1",
    "share": False,
    "run_history": False,
    "enable_monitoring": False,
    "footer_links": [],
    "ssr_mode": False,
    "max_file_size": MAX_UPLOAD_BYTES,
}


def build_app(model: str, recipes: Any = None) -> gr.Blocks:
    """The page for a checkpoint. `recipes`, a file or a data set's name, are offered as examples and compared with."""
    page, lock = Page(model, recipes), Lock()

    def served(method: Callable[[dict[str, Any]], dict[str, Any]]) -> Callable[..., Any]:
        def answer(request: Any) -> dict[str, Any]:
            try:
                # The page names a new category itself.
                with lock, warnings.catch_warnings(action="ignore", category=NewCategoryWarning):
                    return method(request)
            except RecipeError as error:
                return {"error": str(error)}

        answer.__name__ = method.__name__
        return answer

    shell, style, script = (
        files(__package__).joinpath(name).read_text("utf-8") for name in ("shell.html", "page.css", "page.js")
    )
    with gr.Blocks(title=f"RecipeNet: {page.name}", analytics_enabled=False, fill_width=True) as app:
        gr.HTML(
            html_template=shell,
            head=f"<style>{style}</style>",
            js_on_load=script,
            server_functions=[
                served(method) for method in (page.start, page.view, page.endings, page.upload, page.download)
            ],
            apply_default_css=False,
        )
    return app


def launch(model: str, recipes: Any = None, **options: Any) -> gr.Blocks:
    """Serve the page, to this computer alone unless `options`, which are those of `Blocks.launch`, say otherwise."""
    quiet_libraries()
    app = build_app(model, recipes)
    # A font that comes with Gradio, so that none is fetched. Its weight 600 lacks most letters.
    theme = gr.themes.Base(font=[gr.themes.LocalFont("IBM Plex Sans", weights=(400, 700)), "system-ui", "sans-serif"])
    options.setdefault("theme", theme)
    app.launch(**_PRIVATE | options)
    return app
