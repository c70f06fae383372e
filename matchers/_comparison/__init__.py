"""The Matcher class, and how values and collections are compared."""
