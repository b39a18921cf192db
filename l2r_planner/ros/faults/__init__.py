"""`bench faults`: the graph of a car, in real time, with things going wrong."""
