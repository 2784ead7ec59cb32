"""`md_macro`: five macro actions and a top-down view."""
