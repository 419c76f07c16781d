"""The networks of the policy `routes`."""
