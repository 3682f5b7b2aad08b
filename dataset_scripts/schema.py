"""The Arrow schema of a recipe, shared by every builder."""

from datasets import Features, Json, List, Value

# Steps differ in their fields. An Arrow struct would give each step every field, so they are stored as JSON.
RECIPE_FEATURES = Features(
    {
        "id": Value("string"),
        "group": Value("string"),
        "fields": Json(),
        "steps": List(Json()),
        "finished": Value("bool"),
        "outcomes": Json(),
    }
)
