"""`tune-study run`: a program as the objective."""
