"""Publishing to the Hub. Only listed files are ever uploaded."""
