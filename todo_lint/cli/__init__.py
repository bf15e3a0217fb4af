"""Arguments and printing for both executables."""
