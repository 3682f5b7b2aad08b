"""`python -m recipenet`, and so `accelerate launch -m recipenet train`."""

from .cli import main

main()
