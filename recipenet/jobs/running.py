"""Run a job on one process or many. Only the first process prints and writes."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from importlib.metadata import version
from time import perf_counter
from typing import TypeVar

from accelerate import PartialState
from accelerate.utils import broadcast_object_list
from datasets import Dataset, DatasetDict
from rich.console import Console

from modeling_recipenet import RecipeError

from .. import __version__
from ..console import plain, quiet_libraries
from ..isolation import isolated
from ..publishing.pushing import Pusher
from ..reading import Reading
from ..reports.reading import print_reading
from ..reports.terminal import print_report
from .folder import claim_folder, remove_checkpoints, require_shared, save_result
from .job import Job
from .loading import load_data
from .outcomes import train_outcomes
from .steps import train_steps_on_corpus, train_steps_on_recipes, train_steps_on_sheet

Made = TypeVar("Made")


def run_job(job: Job) -> None:
    quiet_libraries()
    with isolated(), ExitStack() as held:
        _run(job, lambda: held.enter_context(claim_folder(job)))


def _run(job: Job, claim: Callable[[], None]) -> None:
    start = perf_counter()
    if job.bounds and not job.reading.outcomes:
        raise RecipeError("--bounds applies to an outcome. Name one with --outcome, or leave it out.")
    job.settings.training_arguments()  # joins the launch's processes, and refuses bad flags before any work
    state = PartialState()
    # A new folder waits until the data and the base are found, since it may have the name of either.
    is_claimed_early = state.num_processes > 1 or job.folder.exists()
    if is_claimed_early:
        _on_main_process(claim, state)
    if state.num_processes > 1:
        require_shared(job.folder, state)
    console = Console(quiet=not state.is_main_process)
    with state.main_process_first():
        data, source = load_data(job)
    job = replace(job, why_no_groups=source.pop("no_groups", ""))
    if isinstance(data, Reading):
        print_reading(data, console)
    base = job.settings.base
    if not is_claimed_early:
        claim()
    pusher = None
    if push := job.push:
        pusher = _on_main_process(lambda: Pusher(push, base.model.config if base else None), state)
    if pusher:
        to = replace(pusher.push.to, name=pusher.repository.name)
        console.print(plain(f"Pushing to {to}. {pusher.repository.replacing}".strip()), soft_wrap=True)
        console.print(plain(pusher.disclosed))
        job = replace(job, settings=replace(job.settings, on_checkpoint=pusher.push_checkpoint))

    if state.is_main_process and not job.settings.trainer.get("resume_from_checkpoint"):
        remove_checkpoints(job.folder)
    state.wait_for_everyone()
    if isinstance(data, DatasetDict):
        result = train_steps_on_corpus(job, data, console)
    elif isinstance(data, Dataset):
        result = train_steps_on_recipes(job, data, (), console)
    else:
        result = (train_outcomes if job.reading.outcomes else train_steps_on_sheet)(job, data, console)
        result.model.config.reading = data.schema

    if state.is_main_process:
        if _may_have_seen_the_test(job):
            result.report["split"] += " Training began from another model. Test recipes that it saw flatter the scores."
        result.report.update(
            source,
            dataset=job.name,
            preset=result.model.config.preset,
            seed=job.settings.seed,
            processes=state.num_processes,
            seconds=round(perf_counter() - start, 1),
            versions={"recipenet": __version__, **{name: version(name) for name in ("torch", "transformers")}},
        )
        save_result(result, job)
        print_report(result.report, console)
        console.print(plain(f"Saved to {job.folder}."), soft_wrap=True)
    state.wait_for_everyone()
    if pusher:
        pusher.push_finished(job.folder)
        console.print(plain(f"Published to {pusher.repository.url}"), soft_wrap=True)


def _on_main_process(act: Callable[[], Made], state: PartialState) -> Made | None:
    """Only the main process locks the folder and talks to the Hub. If it is refused, every process stops."""
    made, refusal = None, [""]
    if state.is_main_process:
        try:
            made = act()
        except (RecipeError, OSError) as error:
            refusal = [str(error)]
    if message := broadcast_object_list(refusal)[0]:
        raise RecipeError(message)
    return made


def _may_have_seen_the_test(job: Job) -> bool:
    """Known measurements are refused by their fingerprints, but step tasks and published models have none."""
    if not job.settings.base or not job.reading.outcomes:
        return bool(job.settings.init_from)
    return any("fingerprints" not in outcome for outcome in job.settings.base.model.config.outcomes)
