"""A whole training job, as `recipenet train` runs it: from a data set's name or a file to a finished folder."""

from .job import Event, Job, Progress, Result
from .running import run_job

__all__ = ["Event", "Job", "Progress", "Result", "run_job"]
