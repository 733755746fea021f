"""The causes of a failure that is already decided. Nothing here can change a verdict."""
