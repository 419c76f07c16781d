"""Episodes in other tools' formats, a module for each."""
