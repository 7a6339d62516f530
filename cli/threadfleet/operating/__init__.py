"""The commands with which an operator sets up, inspects and steers a fleet."""
