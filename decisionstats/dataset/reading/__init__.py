"""From a lab's files to a checked dataset."""
