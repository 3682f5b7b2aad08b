"""Run a job on one process or many. Only the first process prints and writes."""

from importlib.metadata import version
from time import perf_counter

from accelerate import PartialState
from datasets import DatasetDict
from rich.console import Console

from .. import __version__
from ..console import plain, quiet_libraries
from ..reading import Reading
from ..reports.reading import inputs_table, left_out_table
from ..reports.terminal import print_report
from .folder import check_folder, remove_checkpoints, save_result
from .job import Job
from .loading import load_data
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
        data = load_data(job)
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
        if job.settings.init_from and not job.reading.outcomes:
            result.report["split"] += " Training began from another model: any of them that it saw flatter the scores."
        result.report.update(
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
