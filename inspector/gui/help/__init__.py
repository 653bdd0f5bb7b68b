"""The Help window: the manual, the rules, the keys, the debug log and About."""
