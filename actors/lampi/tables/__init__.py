"""Tables of cases, labels and evidence, from files and from Python."""
