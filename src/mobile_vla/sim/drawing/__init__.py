"""Pictures of a world: what the camera sees, and the plan from above."""
