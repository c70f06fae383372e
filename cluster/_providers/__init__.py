"""The three sources of a cluster, and the parts that they share."""
