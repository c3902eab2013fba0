"""Jobs on collections of clips. Each estimator holds its features and a head."""
