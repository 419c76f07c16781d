"""What a policy sees and would do in photos, a video or a webcam, with no robot."""
