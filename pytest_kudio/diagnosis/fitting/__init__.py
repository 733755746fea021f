"""How the causes of one lined-up channel are fitted, and how they compete for its error."""
