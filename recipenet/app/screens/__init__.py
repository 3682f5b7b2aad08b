"""The page's screens, in the order of the loop. Each function takes a `Visit` and gives the answer to it."""
