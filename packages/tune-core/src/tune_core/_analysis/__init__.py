"""What summaries, importances, plots and exports read from a study."""
