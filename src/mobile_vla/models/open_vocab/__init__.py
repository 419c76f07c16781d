"""The encoder for things that it never trained on."""
