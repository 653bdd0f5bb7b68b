"""The Hosts tab: a matrix of skills by hosts, and the reason for the selected cell."""
