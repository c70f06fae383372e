"""What the features have in common: pure functions on objects. None of them changes its arguments."""
