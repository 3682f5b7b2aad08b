"""A whole training job, as `recipenet train` runs it: from a data set's name or a file to a finished folder."""

from .job import Job
from .running import run_job

__all__ = ["Job", "run_job"]
