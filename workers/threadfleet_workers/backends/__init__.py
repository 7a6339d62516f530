"""Ways to run agents, behind one interface."""
