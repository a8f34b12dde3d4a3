"""`Study.optimize`: the loop, and the places where it can run trials."""
