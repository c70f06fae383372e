"""This machine's resources: processes, ports, folders and certificates."""
