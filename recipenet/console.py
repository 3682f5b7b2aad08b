from .cli.inspect import inputs_table, left_out_table, outcomes_table, _plain as plain, _table as table


def quiet_libraries() -> None:
    """The command line shows one progress bar, its own."""
    import datasets, transformers
    datasets.disable_progress_bars()
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
