"""What is known of the work with no language model: git's record, the commands that ran, and each branch's state."""
