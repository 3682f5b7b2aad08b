"""The Hugging Face Hub: which files make a model, a data set or a Space, and how they get there.

Each kind is a mapping of paths to bytes, built from a fixed list. No folder of the user's is ever uploaded as it is.
"""
