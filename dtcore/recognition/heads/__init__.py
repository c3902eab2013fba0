"""The rules that turn the features of a clip into a score for each class, tag or cluster."""
