"""The schema compiler: `parse` builds a `model`, which the `c_` modules render."""
