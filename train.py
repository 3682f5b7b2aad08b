"""Train RecipeNet: `accelerate launch train.py --dataset solgel`. The same job as `recipenet train`."""

import sys

from recipenet.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
