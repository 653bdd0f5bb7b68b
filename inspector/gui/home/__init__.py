"""Home: the list of the user's servers, with how each stands."""
