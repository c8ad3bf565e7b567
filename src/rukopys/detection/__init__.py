"""From an image to line and block detections."""
