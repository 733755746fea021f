"""Whether a snapshot differs from its golden. Only this decides a verdict, and it needs no old output."""
