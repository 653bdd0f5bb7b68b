"""The open targets, as every part of the screen sees them."""
