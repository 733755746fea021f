"""Whether a pair lines up, and what it scores. Assertions, goldens, corpora and the command all ask here."""
