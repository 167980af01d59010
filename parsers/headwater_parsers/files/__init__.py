"""Tell what a file holds from its content, and read it however it was saved."""
