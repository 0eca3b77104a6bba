"""What is saved: the network, its diagram, the evidence and the scenarios."""
