"""What all BI tools share: what a field is made from, and how that is published and read back."""
