"""Causes of mismatches and failures. A cause is proven only if no other ordinary explanation fits."""
