"""A run's report, shown three ways: in the terminal, as a page, and as a model card."""
