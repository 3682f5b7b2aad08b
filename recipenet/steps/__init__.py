"""The step tasks: predict the next operation, and a hidden one."""
