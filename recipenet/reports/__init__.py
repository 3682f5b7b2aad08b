"""What users are shown: how a file was read, and a run's results in the terminal, as a page and as a model card."""
