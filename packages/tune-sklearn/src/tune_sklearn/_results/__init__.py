"""A search's trials: where they are kept, and the table that is made of them."""
