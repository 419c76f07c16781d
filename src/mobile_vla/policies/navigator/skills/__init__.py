"""What the navigator can be told to do."""
