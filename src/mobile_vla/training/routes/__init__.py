"""Training the networks of the policy `routes`."""
