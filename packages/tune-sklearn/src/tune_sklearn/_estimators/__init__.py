"""The searches that users fit."""
