"""The model's screen: a training's progress, the verdict, and the model as a file."""

from modeling_recipenet import RecipeError

from .. import files
from ..models import Model
from ..questions import answers_in
from ..rendering import parts
from ..training import Training
from ..visit import FOR_THE_MODEL, FOR_TRAINING, Message, Visit

_EXAMPLE = "solgel"
_MOST_RUNNING = 8


def screen(visit: Visit) -> Message:
    training = visit.kept.trainings.find(visit.request.get("training"))
    keys = [key for key in [None, *visit.request.get("models", [])] if key != visit.request.get("model")]
    others = {key: model for key in keys if (model := visit.changed({"model": key}).model)}
    answers = answers_in(training.error) if training else []
    return {"parts": {"screen": parts("model").screen(visit, training, answers, others)}}


def train(visit: Visit) -> Message:
    visit.reading()
    if (own := visit.kept.trainings.find(visit.request.get("training"))) and own.is_running:
        raise RecipeError("A training of yours is still running. Wait for it, or stop it on the Model screen.")
    if sum(training.is_running for training in visit.kept.trainings.all()) >= _MOST_RUNNING:
        raise RecipeError(f"{_MOST_RUNNING} trainings are running or waiting. Try again in a few minutes.")
    training = Training(*visit.source(FOR_TRAINING), visit.request["files"], visit.choices(FOR_TRAINING))
    return {"set": {"training": visit.kept.trainings.add(training)}, "go": "model"}


def progress(visit: Visit) -> Message:
    training = visit.kept.trainings.find(key := visit.request.get("training"))
    if training and training.model:
        changes = {"training": None} | _in_use(visit, training.model, key)
        if visit.request["files"][: len(training.model.trained_on)] == list(training.model.trained_on):
            changes[FOR_THE_MODEL] = {name: value for name, value in training.choices.items() if name != "outcomes"}
        return {"set": changes}
    if not training or training.error:
        return {}
    shown = parts("model")
    return {"isRunning": True, "parts": {"progress": shown.progress(training), "share": f"{training.done:.0%}"}}


def stop(visit: Visit) -> Message:
    if training := visit.kept.trainings.find(visit.request.get("training")):
        training.stop()
    return {"go": "model"}


def example(visit: Visit) -> Message:
    model = visit.kept.models.cached(_EXAMPLE, lambda: Model(f"recipenet-{_EXAMPLE}", _EXAMPLE))
    return {"set": _in_use(visit, model, _EXAMPLE), "go": "recipe"}


def open_file(visit: Visit) -> Message:
    return {"set": _in_use(visit, Model.unpacked(files.Upload.of(visit.request["uploads"][0]))), "go": "model"}


def download(visit: Visit) -> Message:
    if not (model := visit.needed_model()).trained_on:
        raise RecipeError("Only a model that was trained here can be downloaded.")
    return files.download(f"{model.name[:50]}.zip", model.pack)


def _in_use(visit: Visit, model: Model, key: str | None = None) -> Message:
    key = visit.kept.models.add(model, key)
    return {"model": key, "models": list(dict.fromkeys([*visit.request.get("models", []), key])), "reopen": True}
