"""The command. It holds no arithmetic, and imports what is slow to load only once it is needed."""
