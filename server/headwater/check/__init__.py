"""`headwater check`: what a pull request breaks or changes, told before it is merged."""
