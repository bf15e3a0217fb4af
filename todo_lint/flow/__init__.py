"""Pick, claim, verify, drain, land and release."""
