"""What people type, print and save, read into numbers and arrays."""
