"""Recording what a test or a run creates, and deleting it afterwards."""
