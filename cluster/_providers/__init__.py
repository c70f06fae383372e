"""Starting or connecting to a cluster: embedded, kept between runs, kind or existing."""
