"""The interactive figures. They need the `plotly` extra."""
