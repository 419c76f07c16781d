"""Generated homes, furnished from a catalogue."""
