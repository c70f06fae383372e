"""Reading manifests into objects."""
