"""`tune-study dashboard`: optuna-dashboard over a tune database."""
