"""What the commands of the menus and the toolbar do."""
