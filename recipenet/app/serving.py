"""The page as a Gradio app.

It is one HTML component, because Gradio's own table cannot mark a cell while it can be edited, and its state does not
outlast a reload. `page.js` sends each request to `Page.answer`, in a thread of its own, and shows what comes back.
"""

import sys
import warnings
from importlib.resources import files
from typing import Any

import gradio as gr

from ..system.console import quiet_libraries
from .files import MAX_UPLOAD_BYTES
from .page import Page

_THIS_COMPUTER = ("127.0.0.1", "localhost", "::1")
_PRIVATE: dict[str, Any] = {
    "server_name": "127.0.0.1",
    "share": False,
    "run_history": False,
    "enable_monitoring": False,
    "footer_links": [],
    "ssr_mode": False,
    "max_file_size": MAX_UPLOAD_BYTES,
}


def build_app(model: str | None = None, recipes: Any = None, allow_training: bool = False) -> gr.Blocks:
    """The page, which opens on a checkpoint if `model` names one.

    `recipes`, a file or a data set's name, are offered as examples and compared with. With `allow_training`, visitors
    may also train, propose and open models of their own. A page without a model always lets them.
    """
    page = Page(model, recipes, allow_training or model is None)

    def answer(request: Any) -> dict[str, Any]:
        return page.answer(request)

    shell, style, *scripts = (
        files(__package__).joinpath(name).read_text("utf-8")
        for name in ("shell.html", "page.css", "page.js", "editor.js")
    )
    title = f"RecipeNet: {page.served.name}" if page.served else "RecipeNet"
    with gr.Blocks(title=title, analytics_enabled=False, fill_width=True) as app:
        gr.HTML(
            html_template=shell,
            head=f"<style>{style}</style>",
            js_on_load="\n".join(scripts),
            server_functions=[answer],
            apply_default_css=False,
        )
    return app


def launch(
    model: str | None = None, recipes: Any = None, allow_training: bool | None = None, **options: Any
) -> gr.Blocks:
    """Serve the page, to this computer alone unless `options`, which are those of `Blocks.launch`, say otherwise.

    By default, a model's page allows training only while it is served to this computer alone.
    """
    quiet_libraries()
    options = _PRIVATE | options
    is_private = options["server_name"] in _THIS_COMPUTER and not options["share"]
    app = build_app(model, recipes, is_private if allow_training is None else allow_training)
    # From here on, our warnings are of visitors' recipes. The page shows them, and no log should.
    warnings.filterwarnings("ignore", category=UserWarning, module=r"recipenet\.")
    # Each of torch's operators gives up the GIL, and by default would wait 5 ms to get it back from a busy request.
    sys.setswitchinterval(1e-4)
    # A font that comes with Gradio, so that none is fetched. Its weight 600 lacks most letters.
    theme = gr.themes.Base(font=[gr.themes.LocalFont("IBM Plex Sans", weights=(400, 700)), "system-ui", "sans-serif"])
    options.setdefault("theme", theme)
    app.launch(**options)
    return app
