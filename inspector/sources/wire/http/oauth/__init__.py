"""OAuth sign-in."""
