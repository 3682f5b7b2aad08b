"""Run a job on one process or many. Only the first process prints and writes."""

from importlib.metadata import version
from pathlib import Path
from time import perf_counter

from accelerate import PartialState
from datasets import DatasetDict, concatenate_datasets
from rich.console import Console

import dataset_scripts
from modeling_recipenet.errors import RecipeError, nearest_known

from ..console import plain, quiet_libraries
from ..reading import Reading, ReadingOptions, read
from ..reports.reading import inputs_table, left_out_table
from ..reports.terminal import print_report
from .folder import check_folder, remove_checkpoints, save_result
from .job import Job
from .outcomes import train_outcomes
from .steps import train_steps_on_corpus, train_steps_on_sheet


def run_job(job: Job) -> None:
    start = perf_counter()
    quiet_libraries()
    check_folder(job)
    job.settings.training_arguments()  # joins the launch's processes, and refuses bad flags before any work
    state = PartialState()
    console = Console(quiet=not state.is_main_process)
    with state.main_process_first():
        data = _load(job)
    if isinstance(data, Reading):
        console.print(inputs_table(data))
        if data.left_out:
            console.print(left_out_table(data))

    if state.is_main_process and not job.settings.trainer.get("resume_from_checkpoint"):
        remove_checkpoints(job.folder)
    state.wait_for_everyone()
    if isinstance(data, DatasetDict):
        result = train_steps_on_corpus(job, data, console)
    else:
        result = (train_outcomes if job.reading.outcomes else train_steps_on_sheet)(job, data, console)
        result.model.config.reading = data.schema

    if state.is_main_process:
        result.report.update(
            dataset=job.name,
            preset=result.model.config.preset,
            seed=job.settings.seed,
            processes=state.num_processes,
            seconds=round(perf_counter() - start, 1),
            versions={name: version(name) for name in ("recipenet", "torch", "transformers")},
        )
        save_result(result, job)
        print_report(result.report, console)
        console.print(plain(f"Saved to {job.folder}."), soft_wrap=True)
    state.wait_for_everyone()


def _load(job: Job) -> DatasetDict | Reading:
    """A data set keeps its own split, unless an option for reading makes a sheet of it."""
    if job.dataset in dataset_scripts.BUILDERS:
        data = dataset_scripts.load(job.dataset)
        return data if job.reading == ReadingOptions() else read(concatenate_datasets(list(data.values())), job.reading)
    if not Path(job.dataset).exists():
        hint = "" if Path(job.dataset).suffix else f" {nearest_known(job.dataset, dataset_scripts.BUILDERS)}"
        raise RecipeError(f"{job.dataset} is neither a file nor a data set.{hint}")
    return read(job.dataset, job.reading)
