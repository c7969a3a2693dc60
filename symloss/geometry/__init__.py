"""The geometry of proper losses, as plain functions on a frozen ``Risk``."""
