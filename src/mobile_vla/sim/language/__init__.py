"""The sentences that go with generated worlds."""
