"""Which gaps mean something, and how the others are filled."""
