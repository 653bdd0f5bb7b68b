"""The Help window: the manual, the rules, the shortcuts, the debug log and About."""
