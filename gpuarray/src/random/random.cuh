// Counter-based random numbers.
