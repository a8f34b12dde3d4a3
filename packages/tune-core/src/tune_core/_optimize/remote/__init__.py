"""Trials that run in other processes."""
