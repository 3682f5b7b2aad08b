"""Every interface, timed beside a floor from the same run."""
