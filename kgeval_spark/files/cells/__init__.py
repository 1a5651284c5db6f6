"""What a cell holds: `spelling` turns a typed one into text, and `lists` finds the values in that text."""
