"""Statistics: what is computed on each resample. None of them knows a scheme."""
