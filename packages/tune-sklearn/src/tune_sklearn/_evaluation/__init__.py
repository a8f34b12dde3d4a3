"""How one candidate is cross-validated."""
