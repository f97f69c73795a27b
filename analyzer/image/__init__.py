"""What runs: flash images, their symbols and source lines, and the MCU table."""
