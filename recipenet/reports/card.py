"""The report as a model card. It names operations, fields and units, and shows no recipe."""

import re
from importlib.resources import files
from typing import Any

from huggingface_hub import ModelCardData
from jinja2 import Environment, StrictUndefined

from modeling_recipenet import RecipeNetConfig
from modeling_recipenet.configuration_recipenet import NEXT_STEP
from modeling_recipenet.recipe_text import format_recipe
from modeling_recipenet.values import MASK
from modeling_recipenet.vocabulary import Vocabulary

from .tables import score_tables


def model_card(config: RecipeNetConfig, vocabulary: Vocabulary, report: dict[str, Any]) -> str:
    fills_masks = not config.has_outcome_head and NEXT_STEP not in config.step_tasks
    pipeline = "fill-mask" if fills_masks else "text-classification"
    metadata = ModelCardData(library_name="transformers", pipeline_tag=pipeline, tags=["recipenet", "recipes"])
    example = format_recipe({"steps": [*vocabulary.operations[:2], *[MASK] * fills_masks]})
    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters["text"] = _as_text
    return environment.from_string(files("model_cards").joinpath("template.md").read_text(encoding="utf-8")).render(
        metadata=metadata.to_yaml(),
        config=config,
        vocabulary=vocabulary,
        report=report,
        tables=score_tables(report),
        pipeline=pipeline,
        example=repr(example).replace("`", r"\x60"),
    )


def _as_text(text: object) -> str:
    """Users' names stay text in Markdown: no link, tag, emphasis or new table cell."""
    return re.sub(
        r"[\\`<>|&$~*]|\b_|_\b|\](?=[(\[:])|:(?=//)", lambda mark: f"&#{ord(mark[0])};", " ".join(str(text).split())
    )
