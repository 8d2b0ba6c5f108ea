"""What each task asks of training: its vocabulary, its head and its examples."""
