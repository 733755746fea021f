"""`explain`: one file for each family of causes."""
