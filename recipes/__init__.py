"""Scripts that rebuild the models and data that ship in the package."""
