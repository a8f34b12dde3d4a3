"""A study's data, with no logic of search or storage."""
