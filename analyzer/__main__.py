"""`python -m avrleak`."""

from .cli import main

main()
