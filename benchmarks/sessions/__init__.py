"""What each thing that a person can do costs, as open sessions pile up."""
