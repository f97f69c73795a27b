"""What to check: prototypes and suite files."""
