"""What a target really sent: the capture, and each kind of evidence in it."""
