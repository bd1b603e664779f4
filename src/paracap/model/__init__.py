"""The papers' blocks as plain modules, a file for each box of their diagram."""
