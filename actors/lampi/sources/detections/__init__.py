"""Files of boxes that a detector or a person made, read with or without their pictures."""
