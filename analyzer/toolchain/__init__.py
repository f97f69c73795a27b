"""Finding and installing compilers, and building with them."""
