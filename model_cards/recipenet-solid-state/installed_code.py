"""What `trust_remote_code=True` loads from this folder: the classes of the installed RecipeNet package."""

try:
    from modeling_recipenet import *
except ModuleNotFoundError as error:
    raise ImportError("This model takes its code from RecipeNet. Run `pip install .` in its repository.") from error
