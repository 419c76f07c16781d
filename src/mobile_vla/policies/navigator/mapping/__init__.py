"""What the robot knows of its surroundings: obstacles, where it has looked, and what it saw there."""
