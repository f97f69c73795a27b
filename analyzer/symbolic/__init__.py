"""AVR for angr. Nothing else imports angr."""
