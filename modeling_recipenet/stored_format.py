"""What the tokenizer and the model agree on, and every checkpoint depends on."""

from .errors import RecipeError

FORMAT_VERSION = 1

# Values of `input_ids`. The unknown token here is the unknown operation; each field has its own.
PAD_ID, CLS_ID, MASK_ID, UNKNOWN_ID, END_ID, FIRST_OPERATION_ID = range(6)

# Values of `field_ids`.
NO_FIELD, OPERATION_FIELD, FIRST_FIELD = range(3)


def check_format_version(version: int) -> None:
    if version > FORMAT_VERSION:
        raise RecipeError(
            f"This checkpoint has format version {version}, and this RecipeNet reads up to {FORMAT_VERSION}. "
            "Upgrade RecipeNet."
        )
