"""A simulated backend: state, tools, faults and the ledger, and the doors onto them."""
