"""What the public tables and pictures are made from."""
