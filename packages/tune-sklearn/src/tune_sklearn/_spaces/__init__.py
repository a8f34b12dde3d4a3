"""Which parameters are searched, and over what ranges."""
