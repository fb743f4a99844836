"""Any objects that a detector finds, followed and weighed. It is built from public names only."""
