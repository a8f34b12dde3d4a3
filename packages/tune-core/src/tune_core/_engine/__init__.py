"""The steps of a trial, between what users call and where changes are kept."""
