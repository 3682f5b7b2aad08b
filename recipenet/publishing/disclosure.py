"""What a published model gives away of its training data, and when that is too much to do unasked."""

from modeling_recipenet import RecipeError, RecipeNetConfig

EXACT_FLAG = "--share-exact-values"

_NAMES = "The model's files hold no recipe, but they do hold the names of its operations, columns and categories, "
_COARSE = "and a summary of each number, rounded unless at least five recipes share the value."
_EXACT = "exact training values of each numeric field and, in an outcome model, each operation's exact ranges."
_WEIGHTS = " Whoever has the weights can ask them for typical recipes."


def disclose(config: RecipeNetConfig | None, shares_exact_values: bool) -> str:
    """What to tell the user before an upload of this model, or of one that is trained from it (None: from none)."""
    if config is None or not config.holds_exact_values:
        return _NAMES + _COARSE + _WEIGHTS
    if not shares_exact_values:
        raise RecipeError(
            "This model holds exact values of its training data, since it was saved by RecipeNet 0.4 or earlier, or "
            "begins from one that was. Train it again, without --init-from such a model, and it will hold rounded "
            f"ones. To publish it as it is, add {EXACT_FLAG}."
        )
    return _NAMES + _EXACT + _WEIGHTS
