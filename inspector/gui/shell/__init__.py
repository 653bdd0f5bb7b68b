"""The main window, with its bars, menus and commands."""
