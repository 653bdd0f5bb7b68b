"""The frame around everything: the window, its bars and menus, and what their commands do."""
