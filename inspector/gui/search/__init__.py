"""Ways to find things: in the view in front, in all skills, and by name."""
