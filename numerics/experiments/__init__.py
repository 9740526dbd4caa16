"""What one lesson or case file computes."""
