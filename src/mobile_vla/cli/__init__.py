"""One thin module for each command. Heavy imports stay inside the functions, to keep `--help` quick."""
