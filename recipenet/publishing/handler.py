"""Answers requests as Inference Endpoints send them. It stands beside the checkpoint, and needs no RecipeNet."""

from typing import Any

from transformers import pipeline

_PARAMETERS = {"top_k", "targets", "function_to_apply"}  # a pipeline has others, such as how many processes to start


class EndpointHandler:
    """Answers as `text-classification` does, or as `fill-mask` does where there is a [MASK] that the model can fill."""

    def __init__(self, path: str = ".") -> None:
        self.classify = pipeline("text-classification", model=path, trust_remote_code=True)
        self.fill = pipeline("fill-mask", model=path, trust_remote_code=True)

    def __call__(self, data: dict[str, Any]) -> list[Any]:
        """`data` is `{"inputs": a recipe as text, or a list of them, "parameters": the pipeline's, such as top_k}`."""
        inputs, parameters = data.get("inputs"), data.get("parameters") or {}
        texts = [inputs] if isinstance(inputs, str) else inputs
        if not isinstance(texts, list) or not texts or not all(isinstance(text, str) for text in texts):
            raise ValueError('"inputs" must be a recipe as text, such as "Mixing -> Heating", or a list of them.')
        if not isinstance(parameters, dict) or parameters.keys() - _PARAMETERS:
            raise ValueError(f'"parameters" may hold only {", ".join(sorted(_PARAMETERS))}.')
        tokenizer: Any = self.fill.tokenizer
        hidden = [tokenizer.mask_token_id in tokenizer.encode(text) for text in texts]
        config = self.fill.model.config
        # A model that was fine-tuned for outcomes keeps its step heads, but they no longer fit its encoder.
        if not any(hidden) or config.has_outcome_head or "masked-step" not in config.step_tasks:
            # The Hub's clients expect a list for each input here, even for a single one.
            return self.classify(texts, **{"top_k": None} | parameters)
        if not all(hidden):
            raise ValueError("Some of these recipes have a [MASK] and some have none. Send them in two requests.")
        answers = [self.fill(text, **parameters) for text in texts]
        return answers[0] if isinstance(inputs, str) else answers
